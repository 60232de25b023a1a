"""Files that may hold several volumes on one grid: the frames of a sequence, or the layers of a segmentation."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.io import dose_notes, header_checks, itk_reading, mgh, nifti
from attgan.io.image_formats import reading_image

if TYPE_CHECKING:
    from attgan.io.dicom import Series

TIME_UNITS = {8: "s", 16: "ms", 24: "us"}  # by NIfTI's codes
_KEPT_NOTES = ("Segment", "axis 3 ", "DataNodeClassName")


@dataclass(frozen=True)
class FrameAxis:
    """What tells the frames of a sequence apart, as Slicer stores it: a text for each."""

    values: tuple[str, ...]
    name: str = "time"
    unit: str = ""


@dataclass(frozen=True, eq=False)
class Stack:
    """`frames` is indexed [frame, k, j, i]. `notes` are the NRRD keys in which Slicer describes segments and frames."""

    frames: np.ndarray
    grid: Grid
    name: str = ""
    axis: FrameAxis | None = None
    notes: dict[str, str] = field(default_factory=dict)
    dose_units: str | None = None  # None unless it is a dose

    @property
    def is_segmentation(self) -> bool:
        return "Segment0_ID" in self.notes

    def volume(self, frame: int = 0) -> Volume:
        return Volume(self.frames[frame], self.grid, self.name)


def read_stack(path: str | Path) -> Stack:
    """A 4D image, a segmentation, or a plain image as one frame."""
    with reading_image(path) as (file, kind):
        if kind == "dicom":
            from attgan.io.dicom import find_series

            return read_series(find_series(file), str(path))
        return {"nifti": _read_nifti, "itk": _read_with_itk, "mgh": _read_mgh}[kind](file, str(path))


def read_series(series: Series, name: str) -> Stack:
    axis = FrameAxis(series.times, unit=series.time_unit) if series.times else None
    return Stack(series.read_frames(), series.grid, name, axis, dose_units=series.images[0].dose_units)


def _read_mgh(path: Path, name: str) -> Stack:
    header, (*size, count) = mgh.read_header(path)
    grid = mgh.grid_of(header, size)
    header_checks.require_frames_fit(count, grid)
    return Stack(mgh.read_voxels(path, header, (count, *grid.shape)), grid, name, _even_axis(count, 0, 1, ""))


def _read_nifti(path: Path, name: str) -> Stack:
    header, size = nifti.read_header(path)
    _require_numbers(math.prod(size[4:]))
    grid, count = nifti.grid_of(header, size[:3]), math.prod(size[3:4])
    header_checks.require_frames_fit(count, grid)
    unit = TIME_UNITS.get(int(header["xyzt_units"]) & 56, "")
    axis = _even_axis(count, float(header["toffset"]), float(header["pixdim"][4]), unit)
    units = dose_notes.units_in_description(header["descrip"].item())
    return Stack(nifti.read_voxels(path, header, (count, *grid.shape)), grid, name, axis, dose_units=units)


def _read_with_itk(path: Path, name: str) -> Stack:
    reader = itk_reading.read_header(path)
    size, parts, stated = reader.GetSize(), reader.GetNumberOfComponents(), itk_reading.notes_of(reader)
    notes = {re.sub("^axis 0 ", "axis 3 ", key): text for key, text in stated.items()}  # Older Slicers wrote axis 0.
    notes = {key: text for key, text in notes.items() if key.startswith(_KEPT_NOTES)}
    values = tuple(notes.pop("axis 3 index values", "").split())
    if stated.get("modality") == "DWMRI":
        raise InputError("this is a diffusion image, whose gradient directions would have to be turned too")
    is_list = values or "Segment0_ID" in notes or stated.get("NRRD_kinds[pixel]") == "list"
    _require_numbers(math.prod(size[4:]) * (1 if is_list and len(size) < 4 else parts))
    grid, count = itk_reading.grid_of(reader, size[:3]), parts * math.prod(size[3:])
    header_checks.require_frames_fit(count, grid)
    voxels = itk_reading.read_voxels(reader)
    frames = np.ascontiguousarray(np.moveaxis(voxels, -1, 0) if parts > 1 else voxels).reshape(count, *grid.shape)
    if "Segment0_ID" in notes:
        axis = None
    elif len(values) == count:
        axis = FrameAxis(values, stated.get("NRRD_labels[pixel]", "frame"), stated.get("NRRD_units[pixel]", ""))
    elif len(labels := stated.get("MultiVolume.FrameLabels", "").replace(",", " ").split()) == count:
        axis = FrameAxis(tuple(labels), unit=stated.get("MultiVolume.FrameIdentifyingDICOMTagUnits", ""))
    else:
        axis = _even_axis(count, (*reader.GetOrigin(), 0, 0)[3], (*reader.GetSpacing(), 1, 1)[3], "")
    return Stack(frames, grid, name, axis, notes, dose_notes.units_in_notes(stated))


def _even_axis(count: int, start: float, step: float, unit: str) -> FrameAxis | None:
    start = start if math.isfinite(start) else 0
    if not 0 < step < math.inf:  # Then the frames are only counted.
        step, unit = 1, ""
    return FrameAxis(tuple(f"{start + step * frame:.8g}" for frame in range(count)), unit=unit) if count > 1 else None


def _require_numbers(components: int) -> None:
    if components > 1:
        raise InputError(f"each voxel is a colour or a vector of {components} values, not a single number")
