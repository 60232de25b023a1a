"""The pixels of DICOM images, in the scanner's units."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pydicom
import SimpleITK as sitk
from pydicom import uid
from pydicom.pixels import pixel_array

from attgan.errors import InputError
from attgan.io.dicom.headers import Image, reading_dicom
from attgan.io.itk import ascii_folder, captured_messages

_DECODED_BY_ITK = (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes)  # pydicom needs other packages for these.
_PIXEL_TAGS = (
    "SamplesPerPixel",
    "NumberOfFrames",
    "Rows",
    "Columns",
    "BitsAllocated",
    "BitsStored",
    "HighBit",
    "PixelRepresentation",
    "PixelData",
)


def read_pixels(images: Sequence[Image], keep_whole_numbers: bool) -> np.ndarray:
    """Indexed [image, row, column]. Rescaled pixels are float32, or integers if they are whole and that is asked."""
    places: dict[Path, list[int]] = {}
    for place, image in enumerate(images):
        places.setdefault(image.file, []).append(place)
    shape = images[0].grid.shape[1:]
    pixels = None
    for file, own in places.items():
        with reading_dicom(images[own[0]].name):
            decoded = _decode(file).reshape(-1, *shape)
            planes = [_rescaled(decoded[images[place].frame], images[place], keep_whole_numbers) for place in own]
        for place, plane in zip(own, planes, strict=True):
            if pixels is None:
                pixels = np.zeros((len(images), *shape), plane.dtype.newbyteorder("="))
            pixels = pixels.astype(np.promote_types(pixels.dtype, plane.dtype), copy=False)
            pixels[place] = plane
    assert pixels is not None
    return pixels


def _rescaled(plane: np.ndarray, image: Image, keep_whole_numbers: bool) -> np.ndarray:
    slope = image.tags.get("RescaleSlope", [1])[0] or 1
    intercept = image.tags.get("RescaleIntercept", [0])[0]
    if (slope, intercept) == (1, 0):
        return plane
    values = plane * np.float64(slope) + intercept
    if keep_whole_numbers and slope % 1 == intercept % 1 == 0:
        for dtype in ("int16", "int32"):
            if np.iinfo(dtype).min <= values.min() and values.max() <= np.iinfo(dtype).max:
                return values.astype(dtype)
    return values.astype(np.float32)


def _decode(file: Path) -> np.ndarray:
    data = pydicom.dcmread(file, force=True)
    syntax = data.file_meta.setdefault("TransferSyntaxUID", uid.ImplicitVRLittleEndian).value
    try:
        stored = _decode_with_itk(data) if syntax in _DECODED_BY_ITK else pixel_array(data)
    except (RuntimeError, ValueError) as error:
        if not syntax.is_transfer_syntax or syntax.is_compressed:
            raise InputError(
                f"is compressed as {syntax.name} and cannot be decoded; export the series without compression"
            ) from error
        raise
    if data.get("PhotometricInterpretation") != "MONOCHROME1":
        return stored
    # Its lowest value is white. ITK mirrors the stored values within their range, and rescales them afterwards.
    return ~stored if stored.dtype.kind == "i" else ~stored & stored.dtype.type(2**data.BitsStored - 1)


def _decode_with_itk(data: pydicom.Dataset) -> np.ndarray:
    """From a copy that holds the pixels alone: ITK would rescale all frames alike, and no name must reach the disk."""
    bare = pydicom.Dataset({data[tag].tag: data[tag] for tag in _PIXEL_TAGS if tag in data})
    bare.PhotometricInterpretation = "MONOCHROME2"  # ITK would invert MONOCHROME1, or fail on it.
    bare.SOPClassUID = uid.MultiFrameGrayscaleWordSecondaryCaptureImageStorage
    bare.SOPInstanceUID = uid.generate_uid()
    bare.file_meta = pydicom.dataset.FileMetaDataset()
    bare.file_meta.TransferSyntaxUID = data.file_meta.TransferSyntaxUID
    with ascii_folder() as folder, captured_messages() as printed:
        copy = folder / "pixels.dcm"
        bare.save_as(copy, enforce_file_format=True)
        image = sitk.ReadImage(str(copy), imageIO="GDCMImageIO")
        if "Corrupt JPEG" in printed() or "Premature end" in printed():  # libjpeg says so, and makes up the rest.
            raise ValueError(printed())
    return sitk.GetArrayFromImage(image)
