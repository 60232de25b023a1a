"""A folder of cine DICOM files, classic or enhanced multi-frame, through pydicom."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom
from pydicom.pixels import pixel_array

from attgan.cine_slices import Slice, arrange
from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import header_checks, lps
from attgan.io.stacks import FrameAxis, Stack

_CLOCKS = {
    "TriggerTime": "ms",
    "NominalCardiacTriggerDelayTime": "ms",
    "NominalPercentageOfCardiacPhase": "%",
    "TemporalPositionIdentifier": "",
}
_PLACE = {"ImagePositionPatient": 3, "ImageOrientationPatient": 6, "PixelSpacing": 2}
_OWNERS = {"PatientID": "patients", "PatientName": "patients", "StudyInstanceUID": "studies"}
_NUMBERS = (*_CLOCKS, *_PLACE, "Rows", "Columns", "SpacingBetweenSlices", "SliceThickness", "SamplesPerPixel")
_TAGS = (*_NUMBERS, "RescaleSlope", "RescaleIntercept")
_LARGE_BYTES = 4096  # Pixels wait until the headers have passed.


@dataclass(frozen=True, eq=False)
class _Image:
    file: Path
    frame: int
    tags: dict[str, np.ndarray]
    owner: dict[str, str]
    series: tuple[str, str]  # its number and its UID


def read_dicom_cine(folder: Path) -> Stack:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pydicom's remarks on headers quote patients' data.
            return _read(folder)
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error


def _read(folder: Path) -> Stack:
    images: list[_Image] = []
    for file in sorted(folder.rglob("*")):
        if file.is_file() and not any(part.startswith(".") for part in file.relative_to(folder).parts):
            with _naming(file.relative_to(folder)):
                images += _images_in(file)
    if not images:
        raise InputError("the folder holds no DICOM images")
    for tag, kind in _OWNERS.items():
        if len(examples := {image.owner[tag]: image.file.relative_to(folder) for image in images}) > 1:
            first, second, *_ = examples.values()
            raise InputError(f"the images are of {len(examples)} {kind}: compare {first} and {second}; give one alone")
    series = _series_names(images)
    clock = _clock(images, series)
    order, grid, times = arrange([Slice(_grid(one.tags), one.tags[clock][0], series[one.series]) for one in images])
    header_checks.array_shape((*grid.shape[:0:-1], order.size))
    pixels, decoded = [], None
    for image in images:
        with _naming(image.file.relative_to(folder)):
            if decoded is None or not image.frame:
                decoded = _decode(image.file).reshape(-1, *grid.shape[1:])
            slope, intercept = image.tags.get("RescaleSlope", [1])[0], image.tags.get("RescaleIntercept", [0])[0]
            plain = decoded[image.frame]
            pixels.append(plain if (slope, intercept) == (1, 0) else (plain * slope + intercept).astype(np.float32))
    frames = np.stack([pixels[number] for number in order.flat]).reshape(len(order), *grid.shape)
    return Stack(frames, grid, str(folder), FrameAxis(tuple(f"{time:.8g}" for time in times), unit=_CLOCKS[clock]))


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{file} {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # pydicom has no one class for a damaged file.
        cause = getattr(error, "strerror", None)
        raise InputError(f"{file} cannot be read ({cause})" if cause else f"{file} is truncated or damaged") from error


def _images_in(file: Path) -> list[_Image]:
    """None for a file that is not DICOM, or is a DICOMDIR, a report or the like."""
    with file.open("rb") as stream:
        start = stream.read(132)
    if start[128:] != b"DICM" and not start.startswith(b"\x08\x00"):  # Old files begin with their first tag.
        if file.suffix.lower() in (".dcm", ".ima"):
            raise InputError("is truncated or damaged")
        return []
    data = pydicom.dcmread(file, _LARGE_BYTES, force=True)
    if "PixelData" not in data:
        kind = data.get("SOPClassUID") or data.file_meta.get("MediaStorageSOPClassUID")
        if "Image Storage" in kind.name if kind else start[128:] == b"DICM":
            raise InputError("is truncated or damaged")
        return []
    count, groups = int(data.get("NumberOfFrames") or 1), data.get("PerFrameFunctionalGroupsSequence") or [[]]
    if count > 1 and len(groups) != count:
        raise InputError(f"is a multi-frame image that does not place its {count} frames; save it as a 4D NRRD")
    common = _tags(data) | _grouped_tags((data.get("SharedFunctionalGroupsSequence") or [[]])[0])
    owner = {tag: str(data.get(tag, "")) for tag in _OWNERS}
    series = (str(data.get("SeriesNumber") or "unnumbered"), str(data.get("SeriesInstanceUID", "")))
    images = [_Image(file, frame, common | _grouped_tags(groups[frame]), owner, series) for frame in range(count)]
    for image in images:
        if image.tags.get("SamplesPerPixel", [1])[0] != 1:
            raise InputError(f"(series {series[0]}) is a colour picture; give the cine's series alone")
        for tag, size in (*_PLACE.items(), ("Rows", 1), ("Columns", 1)):
            if len(image.tags.get(tag, ())) != size:
                raise InputError(f"(series {series[0]}) has no valid {tag}; give the cine's series alone")
    return images


def _tags(data: pydicom.Dataset) -> dict[str, np.ndarray]:
    tags = {tag: np.array(value, float, ndmin=1) for tag in _TAGS if (value := data.get(tag)) not in (None, "")}
    return {tag: value for tag, value in tags.items() if np.isfinite(value).all()}


def _grouped_tags(group: Any) -> dict[str, np.ndarray]:
    """An enhanced file keeps the same tags a level down, in one-item sequences."""
    items = (part.value[0] for part in group if part.VR == "SQ" and part.value and not part.is_private)
    return {tag: value for item in items for tag, value in _tags(item).items()}


def _series_names(images: list[_Image]) -> dict[tuple[str, str], str]:
    """By number. Series that share one are told apart by a count."""
    every = list(dict.fromkeys(image.series for image in images))
    numbers = [number for number, _ in every]
    return {
        key: key[0] if numbers.count(key[0]) == 1 else f"{key[0]} #{numbers[: place + 1].count(key[0])}"
        for place, key in enumerate(every)
    }


def _clock(images: list[_Image], series: dict[tuple[str, str], str]) -> str:
    """The first tag that every image has, and that is not the same in all."""
    shared = [tag for tag in _CLOCKS if all(tag in image.tags for image in images)]
    if not shared:
        untimed = dict.fromkeys(series[image.series] for image in images if "TriggerTime" not in image.tags)
        raise InputError(f"images of series {', '.join(untimed)} have no trigger time, so they are not of a cine")
    return next((tag for tag in shared if len({image.tags[tag][0] for image in images}) > 1), shared[0])


def _grid(tags: dict[str, np.ndarray]) -> Grid:
    (along_row, down), (row_gap, column_gap) = tags["ImageOrientationPatient"].reshape(2, 3), tags["PixelSpacing"]
    thickness = abs(tags.get("SpacingBetweenSlices", [0])[0]) or tags.get("SliceThickness", [0])[0] or 1
    columns = (along_row * column_gap, down * row_gap, np.cross(along_row, down) * thickness)
    ijk_to_lps = np.vstack([np.column_stack([*columns, tags["ImagePositionPatient"]]), [0, 0, 0, 1]])
    return Grid.from_ijk((1, tags["Rows"][0], tags["Columns"][0]), lps.FLIP @ ijk_to_lps)


def _decode(file: Path) -> np.ndarray:
    data = pydicom.dcmread(file, force=True)
    syntax = data.file_meta.setdefault("TransferSyntaxUID", pydicom.uid.ImplicitVRLittleEndian).value
    try:
        return pixel_array(data)
    except (RuntimeError, ValueError) as error:
        if not syntax.is_transfer_syntax or syntax.is_compressed:
            raise InputError(
                f"is compressed as {syntax.name} and cannot be decoded; export the series without compression"
            ) from error
        raise
