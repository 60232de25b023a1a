"""NRRD and MetaImage, through SimpleITK."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import lps
from attgan.io.images import checksums, limits
from attgan.io.itk import captured_messages, itk_path

_NRRD = "NrrdImageIO"
_META = "MetaImageIO"
SUFFIXES = {".nrrd": _NRRD, ".nhdr": _NRRD, ".mha": _META, ".mhd": _META}
_BAD_HEADER = {
    _NRRD: "this is not a NRRD file, or its header is truncated, damaged or of a kind that ITK does not read",
    _META: "this is not a MetaImage file, or its header is truncated or damaged",
}


class Reader(sitk.ImageFileReader):
    """One that has read a header, and knows the file's own name: ITK may have had it under another."""

    path: Path


def volume_grid(reader: Reader) -> Grid:
    """Of a file that has to be one scalar volume."""
    components = reader.GetNumberOfComponents()
    if components > 1 and reader.HasMetaDataKey("Segment0_ID"):
        raise InputError(f"this is a segmentation with {components} layers of overlapping segments, not an image")
    limits.require_scalar(components)
    return grid_of(reader, reader.GetSize())


def read_header(path: Path) -> Reader:
    kind = SUFFIXES[path.suffix.lower()]  # Left to itself, ITK knows only lower-case suffixes.
    return read_header_as(path, kind, _BAD_HEADER[kind])


def read_header_as(path: Path, image_io: str, bad_header: str) -> Reader:
    reader = Reader()
    reader.path = path
    reader.SetImageIO(image_io)
    with itk_path(path) as name, captured_messages() as printed:
        reader.SetFileName(name)
        try:
            reader.ReadImageInformation()
        except RuntimeError as error:
            raise _failure(f"{error} {printed()}", bad_header) from error
    if reader.GetPixelID() in (sitk.sitkComplexFloat32, sitk.sitkComplexFloat64):
        raise InputError(limits.COMPLEX)
    return reader


def read_voxels(reader: Reader) -> np.ndarray:
    with itk_path(reader.path) as name, captured_messages() as printed:
        reader.SetFileName(name)
        try:
            image = reader.Execute()
        except RuntimeError as error:
            raise _failure(f"{error} {printed()}", limits.CUT_SHORT) from error
        if "Uncompress failed" in printed():  # MetaIO says so, and then reports success.
            raise InputError(limits.CUT_SHORT)
    voxels = sitk.GetArrayFromImage(image)
    del image
    if reader.GetImageIO() in (_NRRD, _META):
        checksums.require_sound_voxels(reader.path, voxels)
    return voxels


def notes_of(reader: sitk.Image | sitk.ImageFileReader) -> dict[str, str]:
    """SimpleITK fails on a key that is not UTF-8, and none that is needed goes beyond ASCII."""
    return {key: reader.GetMetaData(key) for key in reader.GetMetaDataKeys() if key.isascii()}


def grid_of(image: sitk.Image | sitk.ImageFileReader, size: Sequence[int]) -> Grid:
    return geometry_of(image).grid(limits.array_shape(size))


def geometry_of(image: sitk.Image | sitk.ImageFileReader) -> lps.Geometry:
    direction = np.reshape(image.GetDirection(), (image.GetDimension(), -1))
    return lps.Geometry(image.GetOrigin(), image.GetSpacing(), direction)


def _failure(itk_message: str, usual_cause: str) -> Exception:
    if "Failed to allocate memory" in itk_message:
        return MemoryError("there is not enough memory for the image")
    if "Cannot open data file" in itk_message or "(data file" in itk_message:
        return InputError("the data file that this header names is missing or cannot be opened")
    return InputError(usual_cause)
