"""Images and label maps, by suffix."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.io import itk_reading, itk_writing, nifti
from attgan.io.input_file import reading, suffix_among
from attgan.io.output_file import require_suffix, staged_file

_LATER_FORMATS = {".dcm": "DICOM", ".ima": "DICOM", ".mgz": "MGZ", ".mgh": "MGH"}


def read_volume(path: str | Path) -> Volume:
    """A scalar image with the geometry that Slicer gives it, and the voxel type of the file."""
    with reading(path) as file:
        if suffix_among(file, nifti.SUFFIXES):
            return Volume(*nifti.read_nifti(file), str(path))
        if file.suffix.lower() in itk_reading.SUFFIXES:
            return Volume(*itk_reading.read_with_itk(file), str(path))
        raise unsupported_format(file)


def unsupported_format(path: Path) -> InputError:
    return InputError(
        f"{_LATER_FORMATS.get(path.suffix.lower(), 'this format')} is not supported; save the image as "
        "NIfTI (.nii, .nii.gz, .hdr), NRRD (.nrrd, .nhdr) or MetaImage (.mha, .mhd)"
    )


def read_grid(path: str | Path) -> Grid:
    """Where the voxels of an image lie, from its header alone. It may be 4D, or a displacement field."""
    with reading(path) as file:
        if suffix_among(file, nifti.SUFFIXES):
            header, size = nifti.read_header(file)
            return nifti.grid_of(header, size[:3])
        if file.suffix.lower() in itk_reading.SUFFIXES:
            reader = itk_reading.read_header(file)
            return itk_reading.grid_of(reader, reader.GetSize()[:3])
        raise unsupported_format(file)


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
    require_suffix(Path(path), itk_writing.IMAGE_SUFFIXES, "an image")
    with staged_file(Path(path)) as staged:
        itk_writing.write_image(volume, staged)
