"""The images in DICOM files, from their headers alone: classic, enhanced multi-frame and RT dose."""

from __future__ import annotations

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pydicom

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io import lps
from attgan.io.formats import DICOM_PREAMBLE_BYTES, DICOM_SUFFIXES, has_dicom_preamble, is_bare_dicom, visible_files
from attgan.io.images.dose_notes import units_from

Tags = dict[str, np.ndarray]
CLOCKS = {
    "TriggerTime": "ms",
    "NominalCardiacTriggerDelayTime": "ms",
    "NominalPercentageOfCardiacPhase": "%",
    "NominalPercentageOfRespiratoryPhase": "%",
    "TemporalPositionIdentifier": "",
}
_PLACE = {"ImagePositionPatient": 3, "ImageOrientationPatient": 6, "PixelSpacing": 2, "Rows": 1, "Columns": 1}
_OWNERS = {"PatientID": "patients", "PatientName": "patients", "StudyInstanceUID": "studies"}
_NUMBERS = (*CLOCKS, *_PLACE, "SpacingBetweenSlices", "SliceThickness", "SamplesPerPixel")
_TAGS = (*_NUMBERS, "RescaleSlope", "RescaleIntercept")
_SAME_MM = 0.01
_LARGE_BYTES = 4096  # Pixels wait until the headers have passed.
_DAMAGED = "is truncated or damaged"


def dose_units(data: pydicom.Dataset) -> str | None:
    """None unless it is a dose."""
    is_dose = data.get("Modality") == "RTDOSE" or data.get("SOPClassUID") == pydicom.uid.RTDoseStorage
    return units_from(str(data.get("DoseUnits") or "")) if is_dose else None


def dose_frames(data: pydicom.Dataset, tags: Tags, count: int) -> tuple[list[Tags], str]:
    """The tags of each frame, as a slice of a scan would have them; or else why the dose cannot be read."""
    scaling = _numbers(data, "DoseGridScaling")
    offsets = _numbers(data, "GridFrameOffsetVector")
    if len(scaling) != 1 or scaling[0] <= 0:
        return [tags], "is a dose without a valid DoseGridScaling, so its values are unknown"
    tags = tags | {"RescaleSlope": scaling, "RescaleIntercept": np.zeros(1)}
    if count == 1:
        return [tags], ""
    position = tags["ImagePositionPatient"]
    normal = np.cross(*tags["ImageOrientationPatient"].reshape(2, 3))
    if len(offsets) != count:
        return [tags], f"is a dose whose GridFrameOffsetVector does not place its {count} frames"
    # The offsets count from the first frame. Those of an axial dose may be its heights instead.
    are_heights = np.allclose(normal, (0, 0, 1), atol=1e-4) and abs(offsets[0] - position[2]) < _SAME_MM
    if abs(offsets[0]) >= _SAME_MM and not are_heights:
        return [tags], "is a dose whose GridFrameOffsetVector starts neither at 0 nor at its first frame's height"
    return [tags | {"ImagePositionPatient": position + normal * offset} for offset in offsets - offsets[0]], ""


def _numbers(data: pydicom.Dataset, tag: str) -> np.ndarray:
    """None at all if one is damaged: a bad dose must not stop the scan beside it from being read."""
    try:
        numbers = np.array(data.get(tag), float, ndmin=1)
    except (TypeError, ValueError):
        return np.zeros(0)
    return numbers if np.isfinite(numbers).all() else np.zeros(0)


@dataclass(frozen=True, eq=False)
class Image:
    file: Path
    name: Path  # what messages call the file
    frame: int
    tags: dict[str, np.ndarray]
    owner: dict[str, str]
    series: tuple[str, str]  # its number and its UID
    is_localizer: bool
    flaw: str  # why it can be no slice of a volume, if so
    dose_units: str | None  # None unless it is part of an RT dose
    modality: str
    frame_of_reference: str
    description: str  # of its series
    acquired: str  # the time of day, as DICOM writes it

    @property
    def grid(self) -> Grid:
        tags = self.tags
        along_row, down = tags["ImageOrientationPatient"].reshape(2, 3)
        row_gap, column_gap = tags["PixelSpacing"]
        thickness = abs(tags.get("SpacingBetweenSlices", [0])[0]) or tags.get("SliceThickness", [0])[0] or 1
        columns = (along_row * column_gap, down * row_gap, np.cross(along_row, down) * thickness)
        ijk_to_lps = np.vstack([np.column_stack([*columns, tags["ImagePositionPatient"]]), [0, 0, 0, 1]])
        return Grid.from_ijk((1, tags["Rows"][0], tags["Columns"][0]), lps.FLIP @ ijk_to_lps)


def images_in_folder(folder: Path, pattern: str = "**/*") -> list[Image]:
    found = {file: images_in_file(file, file.relative_to(folder)) for file in sorted(visible_files(folder, pattern))}
    # A file cut off this early no longer looks like DICOM, and at the end of a stack it would leave no gap.
    usual_names = {_without_numbers(file) for file, images in found.items() if images}
    for file in found:
        if _without_numbers(file) in usual_names and file.stat().st_size < DICOM_PREAMBLE_BYTES:
            raise InputError(f"{file.relative_to(folder)} {_DAMAGED}")
    if not any(found.values()):
        raise InputError("the folder holds no DICOM images")
    return [image for images in found.values() for image in images]


def images_in_file(file: Path, name: Path) -> list[Image]:
    """None for a file that is not DICOM, or is a DICOMDIR, a report or the like."""
    with reading_dicom(name):
        with file.open("rb") as stream:
            start = stream.read(DICOM_PREAMBLE_BYTES)
        if not has_dicom_preamble(start) and not is_bare_dicom(start):
            if file.suffix.lower() in DICOM_SUFFIXES:
                raise InputError(_DAMAGED)
            return []
        data = pydicom.dcmread(file, _LARGE_BYTES, force=True)
        if "PixelData" in data:
            return _frames(data, file, name)
        kind = data.file_meta.get("MediaStorageSOPClassUID") or data.get("SOPClassUID")
        # A file that ends within its first group may hold only the start of its class's UID.
        if has_dicom_preamble(start) and (not kind or not len(data)):
            raise InputError(_DAMAGED)
        if kind and "Image Storage" in kind.name:
            raise InputError(_DAMAGED)
        return []


@contextmanager
def reading_dicom(name: Path) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # pydicom's remarks on headers quote patients' data.
            yield
    except InputError as error:
        raise InputError(f"{name} {error}") from error
    except MemoryError:
        raise
    except Exception as error:  # pydicom has no one class for a damaged file.
        cause = getattr(error, "strerror", None)
        raise InputError(f"{name} cannot be read ({cause})" if cause else f"{name} {_DAMAGED}") from error


def require_slices_of_one_study(images: list[Image]) -> None:
    if flawed := next((image for image in images if image.flaw), None):
        raise InputError(f"{flawed.name} (series {flawed.series[0]}) {flawed.flaw}")
    for tag, kind in _OWNERS.items():
        if len(examples := {image.owner[tag]: image.name for image in images}) > 1:
            first, second, *_ = examples.values()
            raise InputError(f"the images are of {len(examples)} {kind}: compare {first} and {second}; give one alone")


def series_names(images: list[Image]) -> dict[tuple[str, str], str]:
    """By number. Series that share one are told apart by a count."""
    every = list(dict.fromkeys(image.series for image in images))
    numbers = [number for number, _ in every]
    return {
        key: key[0] if numbers.count(key[0]) == 1 else f"{key[0]} #{numbers[: place + 1].count(key[0])}"
        for place, key in enumerate(every)
    }


def _without_numbers(file: Path) -> str:
    return re.sub(r"\d+", "0", file.name)


def _frames(data: pydicom.Dataset, file: Path, name: Path) -> list[Image]:
    count = int(data.get("NumberOfFrames") or 1)
    groups = data.get("PerFrameFunctionalGroupsSequence") or [[]]
    common = _tags(data) | _grouped_tags((data.get("SharedFunctionalGroupsSequence") or [[]])[0])
    owner = {tag: str(data.get(tag, "")) for tag in _OWNERS}
    series = (str(data.get("SeriesNumber") or "unnumbered"), str(data.get("SeriesInstanceUID", "")))
    image_type = str(data.get("ImageType", ""))
    flaw = ""
    frames = [common | _grouped_tags(group) for group in groups[:count]]
    units = dose_units(data)
    if units:
        frames, flaw = ([common], "") if _flaw(common) else dose_frames(data, common, count)
    elif data.get("Modality") == "SEG":
        flaw = "is a DICOM segmentation, not a scan; give it where labels are taken"
    elif "MOSAIC" in image_type:
        flaw = "is a mosaic of many slices in one picture; convert the series to NIfTI"
    elif count > 1 and len(groups) != count:
        flaw = f"is a multi-frame image that does not place its {count} frames; save it from Slicer as NRRD"
    source = [str(data.get(tag) or "") for tag in ("Modality", "FrameOfReferenceUID", "SeriesDescription")]
    source.append(str(data.get("AcquisitionTime") or ""))
    return [
        Image(file, name, frame, tags, owner, series, "LOCALIZER" in image_type, flaw or _flaw(tags), units, *source)
        for frame, tags in enumerate(frames)
    ]


def _flaw(tags: dict[str, np.ndarray]) -> str:
    if tags.get("SamplesPerPixel", [1])[0] != 1:
        return "is a colour picture, not a slice of a scan"
    missing = [tag for tag, size in _PLACE.items() if len(tags.get(tag, ())) != size]
    return f"has no valid {missing[0]}, so its place is unknown" if missing else ""


def _tags(data: pydicom.Dataset) -> dict[str, np.ndarray]:
    tags = {tag: np.array(value, float, ndmin=1) for tag in _TAGS if (value := data.get(tag)) not in (None, "")}
    return {tag: value for tag, value in tags.items() if np.isfinite(value).all()}


def _grouped_tags(group: Any) -> dict[str, np.ndarray]:
    """An enhanced file keeps the same tags a level down, in one-item sequences."""
    items = (part.value[0] for part in group if part.VR == "SQ" and part.value and not part.is_private)
    return {tag: value for item in items for tag, value in _tags(item).items()}
