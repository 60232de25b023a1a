"""Images and labels pulled through any mapping with numpy and scipy alone, by ITK's and Slicer's rules."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import (
    Field,
    Grid,
    Mapping,
    PointMap,
    Volume,
    scales_along_axes,
    transform_points,
    transform_voxels,
    within,
)
from attgan.images.hounsfield import AIR_RANGE, in_hounsfield_units
from attgan.images.intensity import AIR_HU
from attgan.job import Tick, no_tick
from attgan.system.interpolation import interpolate, interpolate_along_axes, nearest, nearest_along_axes
from attgan.system.threads import for_each

INTERPOLATIONS = {"nearest": 0, "linear": 1, "cubic": 3}
NOT_NUMBERS = "the transform holds values that are not numbers"
_SLAB_VOXELS = 100_000
_NO_SCANNER = ("", "OT", "SC")  # unknown, other, secondary capture


def slabs(grid: Grid, tick: Tick = no_tick, least_rows: int = 1) -> Iterator[tuple[slice, Grid]]:
    """The grid in parts along its first axis, each small enough to hold its points and to be done in a moment."""
    count = grid.shape[0]
    thickness = max(_SLAB_VOXELS // (grid.shape[1] * grid.shape[2]), least_rows)
    for start in range(0, count, thickness):
        tick(start / count)
        stop = min(start + thickness, count)
        yield slice(start, stop), grid.part(np.array([start, 0, 0]), np.array([stop, *grid.shape[1:]]))


def same_grid(first: Grid, second: Grid) -> bool:
    """Whether their voxels coincide, but for the rounding in a file's header."""
    drift = np.abs(first.index_to_index(second) - np.eye(4)) @ (*first.shape, 1)
    return first.shape == second.shape and drift.max() < 1e-3


def landing_indices(mapping: PointMap, grid: Grid, rows: slice, to_index: np.ndarray) -> np.ndarray:
    """Where some rows of `grid` land after `mapping` and then the matrix `to_index`, shaped [3, rows, ...]."""
    shape = (rows.stop - rows.start, *grid.shape[1:])
    if isinstance(mapping, Mapping):
        matrix = to_index @ mapping.linear
        landed = transform_voxels(matrix @ grid.index_to_world, shape, rows.start)
        if field := mapping.field:
            steps = _steps_on(field, grid, rows).astype(float, copy=False)
            # With `@`, BLAS would wake threads of its own, which compete with ours.
            landed += np.einsum("ab,b...->a...", matrix[:3, :3] @ field.grid.axes, steps)
    else:
        points = np.moveaxis(transform_voxels(grid.index_to_world, shape, rows.start), 0, -1)
        landed = np.moveaxis(transform_points(to_index, mapping(points)), -1, 0)
    if not np.isfinite(landed).all():
        raise InputError(NOT_NUMBERS)
    return landed


def _steps_on(field: Field, grid: Grid, rows: slice) -> np.ndarray:
    """At some rows of `grid`, but still in the field's own voxels."""
    if same_grid(field.grid, grid):
        return field.steps[:, rows]
    matrix = grid.index_to_index(field.grid)
    if places := _along_axes(matrix, grid, rows):
        return interpolate_along_axes(field.steps, places)
    return interpolate(field.steps, transform_voxels(matrix, (rows.stop - rows.start, *grid.shape[1:]), rows.start))


def _along_axes(matrix: np.ndarray, grid: Grid, rows: slice) -> list[np.ndarray] | None:
    """Where the matrix takes the indices along each axis of some rows of `grid`. None if it mixes the axes."""
    if (scales := scales_along_axes(matrix)) is None:
        return None
    indices = np.arange(rows.start, rows.stop), *map(np.arange, grid.shape[1:])
    return [(it * scale + shift).round(9) for it, scale, shift in zip(indices, scales, matrix[:3, 3], strict=True)]


def read_at(values: np.ndarray, indices: np.ndarray, order: int, fill: float) -> np.ndarray:
    """The values at indices shaped [3, ...]. More than half a voxel beyond the outer centres is `fill`."""
    if order == 0:
        found = nearest(values, indices)
    elif order == 1:
        found = interpolate(values[None], indices)[0]
    else:  # the values are a spline's coefficients
        found = ndimage.map_coordinates(values, indices, float, order, "mirror", prefilter=False)
    found[~within(values.shape, indices)] = fill
    return found


def background(values: np.ndarray, modality: str = "") -> float:
    """What lies beyond an image. For a CT that is air, or as near to it as the voxels' type goes.

    `modality` is DICOM's. Where it names no kind of scanner, a CT is known by its values.
    """
    own, is_flat = _own_background(values)
    if AIR_RANGE[0] < own <= AIR_RANGE[1]:  # air as this scanner has it
        return own
    if modality in _NO_SCANNER:
        # A CT that was stripped, or clipped to a window, has been given another value for air.
        is_cleared = is_flat and own > AIR_HU and (own == 0 or own == np.fmin.reduce(values, None))
        is_ct = not is_cleared and in_hounsfield_units(values)
    else:
        is_ct = modality == "CT"
    if not is_ct or values.dtype == bool:
        return own
    return AIR_HU if values.dtype.kind == "f" else float(max(AIR_HU, np.iinfo(values.dtype).min))


def _own_background(values: np.ndarray) -> tuple[float, bool]:
    """The value of most of the border, if it is so flat; or else the lowest one, as in a cut from inside the body."""
    faces = [values.take([0, -1], axis).ravel() for axis in range(3) if values.shape[axis] > 1]
    border = np.sort(np.concatenate(faces or [values.ravel()]))
    middle = border[border.size // 2]
    if np.isfinite(middle) and np.mean(border == middle) > 0.5:
        return float(middle), True
    known = values[np.isfinite(values)]
    return float(known.min()) if known.size else 0.0, False


def warp_volume(
    volume: Volume,
    grid: Grid,
    mapping: PointMap,
    interpolation: str = "linear",
    fill: float | None = None,
    tick: Tick = no_tick,
) -> Volume:
    """The volume on `grid`, with its type and range. What it does not cover gets `fill`, or else its background."""
    values = volume.array
    order = INTERPOLATIONS[interpolation]
    fill = background(values, volume.modality) if fill is None else fill
    whole = values.dtype.kind != "f"
    if whole:
        low, high = (0, 1) if values.dtype == bool else (np.iinfo(values.dtype).min, np.iinfo(values.dtype).max)
        if not (low <= fill <= high and fill == int(fill)):
            raise InputError(f"{volume.name or 'the volume'} holds {values.dtype} voxels, so its fill cannot be {fill}")
    elif not np.isfinite(values).all():
        # A spline would spread one NaN over the whole image.
        values = np.where(np.isfinite(values), values, background(values) if order > 1 and np.isnan(fill) else fill)
    source = values.astype(np.float32) if values.dtype == np.float16 else values  # scipy has no halves
    if order > 1:
        limits = (float(values.min()), float(values.max()))
        source = ndimage.spline_filter(source, order, mode="mirror")
    if order == 0 and isinstance(mapping, Mapping) and not mapping.field:
        matrix = grid.index_to_index(volume.grid, mapping.linear)
        if places := _along_axes(matrix, grid, slice(0, grid.shape[0])):
            tick(1)
            return Volume(nearest_along_axes(values, places, fill), grid, volume.name, modality=volume.modality)
    warped = np.empty(grid.shape, values.dtype)

    def pull(rows: slice) -> None:
        indices = landing_indices(mapping, grid, rows, volume.grid.world_to_index)
        part = read_at(source, indices, order, np.nan if order > 1 else fill)
        if order > 1:  # a spline overshoots at edges
            part = np.where(np.isnan(part), fill, part.clip(*limits))
        warped[rows] = np.rint(part) if whole and order else part

    for_each(pull, [rows for rows, _ in slabs(grid)], tick)
    return Volume(warped, grid, volume.name, modality=volume.modality)
