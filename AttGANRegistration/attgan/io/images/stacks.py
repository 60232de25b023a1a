"""Images that may hold several volumes on one grid: the frames of a sequence, or the layers of a segmentation."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from nibabel.nifti1 import Nifti1Header

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.io.formats import reading_image
from attgan.io.images import dose_notes, limits, mgh, nifti, nrrd_mha, png_tiff
from attgan.io.images.kept_notes import kept_notes
from attgan.io.images.nifti import geometry_notices
from attgan.io.images.shear import shear_notices
from attgan.io.images.text_headers import list_axis
from attgan.io.input_file import naming

if TYPE_CHECKING:
    from attgan.io.dicom.series import Series

TIME_UNITS = {8: "s", 16: "ms", 24: "us"}  # by NIfTI's codes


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
    modality: str = ""  # These four are as in `Volume`.
    frame_of_reference: str = ""
    patient_id: str = ""
    notices: tuple[str, ...] = ()

    @classmethod
    def of(cls, volume: Volume) -> Stack:
        return cls(volume.array[None], volume.grid)

    @property
    def is_segmentation(self) -> bool:
        return "Segment0_ID" in self.notes

    def volume(self, frame: int = 0) -> Volume:
        return Volume(
            self.frames[frame],
            self.grid,
            self.name,
            modality=self.modality,
            frame_of_reference=self.frame_of_reference,
            patient_id=self.patient_id,
            notices=self.notices,
        )


@dataclass(frozen=True, eq=False)
class Layout:
    """How another library held an image, so that a result can be given the same geometry."""

    library: str
    grid: Grid
    size: tuple[int, ...]  # along (i, j, k, ...)
    header: Any  # in that library's terms


@dataclass(frozen=True, eq=False)
class InMemory:
    """A copy of a caller's image. The readers take it in place of a path, so it passes the same checks."""

    stack: Stack
    layout: Layout | None = None  # None for attgan's own types
    file: Path | None = None  # that it came from, if that is known

    def __str__(self) -> str:
        return self.stack.name


Source = str | Path | InMemory


@dataclass(frozen=True)
class Wanted:
    """What the caller knows of an image. All that it rules out is refused from the header."""

    one_volume: bool = False
    labels: bool = False  # or a mask: reading it must make no new values
    most_voxels: int = limits.MAX_VOXELS  # of all frames together
    grids: tuple[Grid, ...] = ()  # that an RT structure set may have been drawn on


ANY_STACK = Wanted()


def read_stack(path: Source, wanted: Wanted = ANY_STACK) -> Stack:
    """Read a 4D image, a segmentation, or a plain image as one frame.

    Args:
        path: An image file, or a DICOM folder.
        wanted: What the image has to be. The default takes any.

    Returns:
        The frames or layers, indexed [frame, k, j, i], on a grid in RAS millimetres.
    """
    if isinstance(path, InMemory):
        with naming(path):
            return _checked(path.stack, wanted)
    readers = {
        "nifti": _read_nifti,
        "itk": _read_with_itk,
        "mgh": _read_mgh,
        "dicom": _read_dicom,
        "picture": _read_picture,
    }
    with reading_image(path) as (file, kind):
        return named(readers[kind](file, wanted), path)


def _checked(stack: Stack, wanted: Wanted) -> Stack:
    count = len(stack.frames)
    if wanted.one_volume and count > 1:
        raise InputError(f"this is a 4D image of {count} frames or layers; give one 2D or 3D volume")
    limits.require_frames_fit(count, stack.grid, wanted.most_voxels)
    return stack


def read_series(series: Series, path: str | Path, wanted: Wanted) -> Stack:
    return named(_read_series(series, wanted), path)


def named(stack: Stack, path: str | Path) -> Stack:
    return replace(stack, name=str(path), notices=stack.notices + shear_notices(stack.grid))


def _read_dicom(path: Path, wanted: Wanted) -> Stack:
    from attgan.io.dicom.series import find_series
    from attgan.io.dicom.structures import STRUCTURE_SET, as_layers, lone_file, require_highdicom, structures_kind

    if wanted.one_volume or not (kind := structures_kind(path)):
        return _read_series(find_series(path), wanted)
    if kind == STRUCTURE_SET:
        from attgan.io.dicom.structure_sets import read_structure_set

        drawing = read_structure_set(lone_file(path), wanted.grids)
    else:
        require_highdicom()
        from attgan.io.dicom.segmentations import read_dicom_segmentation

        drawing = read_dicom_segmentation(lone_file(path))
    layers, notes = as_layers(drawing, wanted.most_voxels)
    return Stack(
        layers,
        drawing.grid,
        notes=notes,
        frame_of_reference=drawing.frame_of_reference,
        patient_id=drawing.patient_id,
        notices=drawing.notices,
    )


def _read_series(series: Series, wanted: Wanted) -> Stack:
    if wanted.one_volume and series.times:
        raise InputError(
            f"this is a DICOM cine or other 4D series ({series.grid.shape[0]} slices x {len(series.times)} "
            "phases), not one volume; use `attgan sequence`, or put the files of one phase in a folder of their own"
        )
    limits.require_frames_fit(series.frame_count, series.grid, wanted.most_voxels)
    first = series.images[0]
    return Stack(
        series.read_frames(wanted.labels),
        series.grid,
        axis=FrameAxis(series.times, unit=series.time_unit) if series.times else None,
        dose_units=first.dose_units,
        modality=first.modality,
        frame_of_reference=first.frame_of_reference,
        patient_id=first.owner["PatientID"],
        notices=series.notices,
    )


def _read_picture(path: Path, wanted: Wanted) -> Stack:
    grid = png_tiff.read_grid(path)
    limits.require_frames_fit(1, grid, wanted.most_voxels)
    return Stack(png_tiff.read_voxels(path, grid, wanted.labels)[None], grid)


def _read_mgh(path: Path, wanted: Wanted) -> Stack:
    header, size = mgh.read_header(path)
    grid = mgh.grid_of(header, size if wanted.one_volume else size[:3])
    count = size[3]
    limits.require_frames_fit(count, grid, wanted.most_voxels)
    return Stack(mgh.read_voxels(path, header, (count, *grid.shape)), grid, axis=even_axis(count, 0, 1, ""))


def _read_nifti(path: Path, wanted: Wanted) -> Stack:
    header, size = nifti.read_header(path)
    grid = nifti.volume_grid(header, size) if wanted.one_volume else nifti.grid_of(header, size[:3])
    _require_numbers(math.prod(size[4:]))
    count = math.prod(size[3:4])
    limits.require_frames_fit(count, grid, wanted.most_voxels)
    return nifti_stack(nifti.read_voxels(path, header, (count, *grid.shape)), grid, header, size)


def nifti_stack(frames: np.ndarray, grid: Grid, header: Nifti1Header, size: Sequence[int]) -> Stack:
    unit = TIME_UNITS.get(int(header["xyzt_units"]) & 56, "")
    return Stack(
        frames,
        grid,
        axis=even_axis(len(frames), float(header["toffset"]), float(header["pixdim"][4]), unit),
        dose_units=dose_notes.units_in_description(header["descrip"].item().decode("latin-1")),
        notices=geometry_notices(header, size[:3]),
    )


def _read_with_itk(path: Path, wanted: Wanted) -> Stack:
    reader = nrrd_mha.read_header(path)
    size = reader.GetSize()
    parts = reader.GetNumberOfComponents()
    stated = nrrd_mha.notes_of(reader)
    grid = nrrd_mha.volume_grid(reader) if wanted.one_volume else nrrd_mha.grid_of(reader, size[:3])
    notes = kept_notes(stated)
    values = tuple(notes.pop("axis 3 index values", "").split())
    if stated.get("modality") == "DWMRI" and not wanted.one_volume:
        raise InputError("this is a diffusion image, whose gradient directions would have to be turned too")
    listed = list_axis(path)
    is_list = values or "Segment0_ID" in notes or listed.kind == "list"
    _require_numbers(math.prod(size[4:]) * (1 if is_list and len(size) < 4 else parts))
    count = parts * math.prod(size[3:])
    limits.require_frames_fit(count, grid, wanted.most_voxels)
    voxels = nrrd_mha.read_voxels(reader)
    frames = np.ascontiguousarray(np.moveaxis(voxels, -1, 0) if parts > 1 else voxels).reshape(count, *grid.shape)
    if "Segment0_ID" in notes:
        axis = None
    elif len(values) == count:
        axis = FrameAxis(values, listed.label or "frame", listed.unit)
    elif len(labels := stated.get("MultiVolume.FrameLabels", "").replace(",", " ").split()) == count:
        axis = FrameAxis(tuple(labels), unit=stated.get("MultiVolume.FrameIdentifyingDICOMTagUnits", ""))
    else:
        axis = even_axis(count, (*reader.GetOrigin(), 0, 0)[3], (*reader.GetSpacing(), 1, 1)[3], "")
    return Stack(frames, grid, axis=axis, notes=notes, dose_units=dose_notes.units_in_notes(stated))


def even_axis(count: int, start: float, step: float, unit: str) -> FrameAxis | None:
    start = start if math.isfinite(start) else 0
    if not 0 < step < math.inf:  # Then the frames are only counted.
        step = 1
        unit = ""
    return FrameAxis(tuple(f"{start + step * frame:.8g}" for frame in range(count)), unit=unit) if count > 1 else None


def frame_times(axis: FrameAxis) -> np.ndarray | None:
    """None for frames that are marked with words, or with numbers that do not rise."""
    try:
        times = np.array(axis.values, float)
    except ValueError:
        return None
    return times if np.isfinite(times).all() and (np.diff(times) > 0).all() else None


def frame_step(axis: FrameAxis) -> tuple[float, float]:
    """The first frame's time, and the mean time from one to the next."""
    times = frame_times(axis)
    if times is None or len(times) < 2:
        return 0.0, 1.0
    return float(times[0]), float(np.diff(times).mean())


def _require_numbers(components: int) -> None:
    if components > 1:
        raise InputError(f"each voxel is a colour or a vector of {components} values, not a single number")
