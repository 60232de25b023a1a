"""RT structure sets. They hold contours and no grid, so the grid is chosen here."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np
import pydicom
from pydicom.dataelem import RawDataElement
from scipy.linalg import null_space

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.images.contours import FLAT_MM, distinct_planes, filled, least_gap, slices_of_planes
from attgan.io import lps
from attgan.io.dicom.headers import images_in_folder, reading_dicom
from attgan.io.dicom.series import as_series
from attgan.io.dicom.structures import GREY, Drawing, Structure, cropped, require_any
from attgan.io.images import limits

TYPE_TAG = "RTROIInterpretedType"  # such as PTV or ORGAN
_CLOSED = ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR")
_OFF_SLICE = 0.25  # of a slice
_FINEST_MM, _MOST_PIXELS = 0.5, 512  # along a side of a grid that is made for the contours

Contours = list[np.ndarray]
"""Closed polygons of RAS points."""


def read_structure_set(path: Path, offered: Sequence[Grid]) -> Drawing:
    """On its series if that lies beside it, else on an offered grid that fits it, and else on a grid of its own."""
    with reading_dicom(Path(path.name)):
        data = pydicom.dcmread(path, force=True)
        if _is_cut_short(data.get_item("ROIContourSequence")):
            raise InputError("is truncated or damaged")
        regions = {int(it.ROINumber): it for it in data.StructureSetROISequence}
        drawn = {int(it.ReferencedROINumber): it for it in data.ROIContourSequence}
        observed = {int(it.ReferencedROINumber): it for it in data.get("RTROIObservationsSequence", ())}
        contours = {number: found for number in regions if (found := _contours(drawn.get(number, {})))}
        names = {number: str(it.get("ROIName") or f"ROI {number}") for number, it in regions.items()}
        colours = {number: _colour(drawn[number]) for number in contours}
        types = {number: str(it.get(TYPE_TAG) or "") for number, it in observed.items()}
        frames = {str(regions[number].get("ReferencedFrameOfReferenceUID", "")) for number in contours} - {""}
        series = {str(it.value) for it in _references(data) if it.keyword == "SeriesInstanceUID"}
    require_any(list(contours))
    if len(frames) > 1:
        raise InputError("the structures lie in several frames of reference; export those of one scan")
    every = [contour for own in contours.values() for contour in own]
    beside = (grid for grid in _grids_beside(path, series) if _are_flat(every, grid))
    grid = next(chain(beside, (grid for grid in offered if _fits(every, grid))), None) or _own_grid(every)
    slices = _slices_by_height(every, grid)
    structures = []
    for number, own in contours.items():
        tags = {TYPE_TAG: types[number]} if types.get(number) else {}
        structures.append(Structure(number, names[number], colours[number], *cropped(_mask(own, grid, slices)), tags))
    left_out = ", ".join(repr(name) for number, name in names.items() if number not in contours)
    notices = (f"has structures without a closed contour, which are left out: {left_out}.",) if left_out else ()
    return Drawing(structures, grid, "".join(frames), str(data.get("PatientID", "")), notices)


def _is_cut_short(element: object) -> bool:
    """pydicom would read the contours that are there, and say nothing of the others."""
    return isinstance(element, RawDataElement) and len(element.value or b"") != element.length


def _references(data: pydicom.Dataset) -> Iterator[pydicom.DataElement]:
    for frame in data.get("ReferencedFrameOfReferenceSequence", ()):
        yield from frame.iterall()


def _contours(item: pydicom.Dataset) -> Contours:
    """Each once, since a copy would cut out its original as a hole."""
    found = {}
    for contour in item.get("ContourSequence") or ():
        stored = contour.get_item("ContourData")
        if contour.get("ContourGeometricType") in _CLOSED and stored is not None and stored.value:
            # From its text: that is many times as fast, and also reads one so long that it was stored as unknown.
            points = np.array(stored.value.strip(b"\0 ").split(b"\\"), float).reshape(-1, 3)
            if not np.isfinite(points).all():
                raise InputError("holds contour points that are not numbers")
            if len(points) > 2:
                found[points.tobytes()] = points * lps.SIGNS
    return list(found.values())


def _colour(item: pydicom.Dataset) -> tuple[float, ...]:
    parts = np.array(item.get("ROIDisplayColor") or (), float, ndmin=1)
    return tuple((parts / 255).clip(0, 1).tolist()) if len(parts) == 3 else GREY


def _grids_beside(path: Path, series: set[str]) -> Iterator[Grid]:
    with suppress(InputError):  # The contours can be read without it.
        images = [image for image in images_in_folder(path.parent, "*") if image.series[1] in series]
        if len(images) > 1:
            yield as_series(images).grid


def _slice_gap(grid: Grid) -> float:
    return float(1 / np.linalg.norm(grid.world_to_index[0, :3]))


def _heights(contours: Contours, grid: Grid) -> list[np.ndarray]:
    """Of each point, in mm above the grid's first slice."""
    return [grid.index_of(contour)[:, 0] * _slice_gap(grid) for contour in contours]


def _are_flat(contours: Contours, grid: Grid) -> bool:
    """Whether they lie parallel to its slices, and within its first and last."""
    gap = _slice_gap(grid)
    heights = _heights(contours, grid)
    return all(np.ptp(it) < _OFF_SLICE * gap and -0.5 < it[0] / gap < grid.shape[0] - 0.5 for it in heights)


def _fits(contours: Contours, grid: Grid) -> bool:
    """Whether each lies on one of its slices, and none leaves it by more than a pixel."""
    indices = grid.index_of(np.concatenate(contours))
    is_inside = ((indices > -1.5) & (indices < np.array(grid.shape) + 0.5)).all()
    is_on_slices = np.abs(indices[:, 0] - np.rint(indices[:, 0])).max() < _OFF_SLICE
    return bool(is_inside and is_on_slices and _are_flat(contours, grid))


def _own_grid(contours: Contours) -> Grid:
    """Around the contours, with a slice for the least gap between their planes."""
    flat = np.concatenate([contour - contour.mean(0) for contour in contours])
    normal = np.linalg.eigh(flat.T @ flat)[1][:, 0]
    normal *= np.sign(normal[np.abs(normal).argmax()])
    planes = distinct_planes([contour.mean(0) @ normal for contour in contours])
    if np.abs(flat @ normal).max() > 2 * FLAT_MM:
        raise InputError("the contours do not lie in parallel planes")
    if len(planes) < 2:
        raise InputError("all contours lie in one plane, so their thickness is unknown; put the file beside its scan")
    down, along_row = null_space(normal[None]).T
    axes = np.column_stack([normal, down, along_row * np.sign(np.cross(along_row, down) @ normal)])
    places = np.concatenate(contours) @ axes
    extent = np.ptp(places, axis=0)
    gap = least_gap(planes)
    pixel = max(extent[1:].max() / _MOST_PIXELS, _FINEST_MM)
    spacing = np.array([gap, pixel, pixel])
    matrix = np.eye(4)
    matrix[:3, :3] = axes * spacing
    matrix[:3, 3] = axes @ (np.array([planes[0], *places.min(0)[1:] - pixel / 2]) - spacing)
    return Grid(limits.array_shape((np.rint(extent / spacing).astype(int) + 4)[::-1].tolist()), matrix)


def _slices_by_height(contours: Contours, grid: Grid) -> dict[float, slice]:
    """The slices that each plane's contours hold for, by its height."""
    gap = _slice_gap(grid)
    planes = distinct_planes([float(heights.mean()) for heights in _heights(contours, grid)])
    return dict(zip(planes.tolist(), slices_of_planes(planes, gap), strict=True))


def _mask(contours: Contours, grid: Grid, slices: dict[float, slice]) -> np.ndarray:
    by_plane: dict[float, Contours] = {}
    planes = np.array(list(slices))
    for contour, heights in zip(contours, _heights(contours, grid), strict=True):
        by_plane.setdefault(planes[np.abs(planes - heights.mean()).argmin()], []).append(grid.index_of(contour)[:, 1:])
    mask = np.zeros(grid.shape, bool)
    for plane, polygons in by_plane.items():
        mask[slices[plane]] |= filled(polygons, grid.shape[1:])
    return mask
