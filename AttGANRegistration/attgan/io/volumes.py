"""Images and label maps, by suffix."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io import itk_reading, itk_writing, nifti
from attgan.io.input_file import reading, suffix_among
from attgan.io.staging import staging_folder

_LATER_FORMATS = {".dcm": "DICOM", ".ima": "DICOM", ".mgz": "MGZ", ".mgh": "MGH"}


def read_volume(path: str | Path) -> Volume:
    """A scalar image with the geometry that Slicer gives it, and the voxel type of the file."""
    with reading(path) as file:
        if suffix_among(file, nifti.SUFFIXES):
            return Volume(*nifti.read_nifti(file), str(path))
        if file.suffix.lower() in itk_reading.SUFFIXES:
            return Volume(*itk_reading.read_with_itk(file), str(path))
        raise InputError(
            f"{_LATER_FORMATS.get(file.suffix.lower(), 'this format')} is not supported; save the image as "
            "NIfTI (.nii, .nii.gz, .hdr), NRRD (.nrrd, .nhdr) or MetaImage (.mha, .mhd)"
        )


def read_labels(path: str | Path) -> Volume:
    """A label map. Floats that hold whole numbers become the smallest of uint8, int16 and int32 that fits."""
    volume = read_volume(path)
    values = volume.array
    if values.dtype.kind != "f":
        return volume
    broken = values != np.rint(values)
    if broken.any():
        raise InputError(f"{path}: a label map holds only whole numbers, and this holds {values.flat[broken.argmax()]}")
    lowest, highest = float(values.min()), float(values.max())
    for dtype in ("uint8", "int16", "int32"):
        if np.iinfo(dtype).min <= lowest and highest <= np.iinfo(dtype).max:
            return replace(volume, array=values.astype(dtype))
    raise InputError(f"{path}: the values run from {lowest:g} to {highest:g}, which is too far for labels")


def write_volume(volume: Volume, path: str | Path) -> None:
    """Write one file, whole or not at all, in place of any that is there."""
    file = Path(path)
    suffix = suffix_among(file, itk_writing.IMAGE_SUFFIXES)
    if suffix is None:
        raise InputError(f"{path}: the name of an image to write ends in {', '.join(itk_writing.IMAGE_SUFFIXES)}")
    with staging_folder(file.parent) as staging:
        staged = staging / file.name.lower()
        itk_writing.write_image(volume, staged)
        staged.replace(file)
