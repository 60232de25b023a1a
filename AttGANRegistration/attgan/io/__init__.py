"""Files in and out. LPS coordinates, SimpleITK and nibabel appear only here, and torch never does."""

from attgan.io.volumes import read_labels, read_volume

__all__ = ["read_labels", "read_volume"]
