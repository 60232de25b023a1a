"""Images and labels pulled through any mapping with numpy and scipy alone, by ITK's and Slicer's rules."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid, PointMap, Volume
from attgan.job import Tick, no_tick

INTERPOLATIONS = {"nearest": 0, "linear": 1, "cubic": 3}
_SLAB_VOXELS = 250_000


def slabs(grid: Grid, tick: Tick = no_tick) -> Iterator[tuple[slice, Grid]]:
    """The grid in parts along its first axis, each small enough to hold its points and to be done in a moment."""
    count, thickness = grid.shape[0], max(_SLAB_VOXELS // (grid.shape[1] * grid.shape[2]), 1)
    for start in range(0, count, thickness):
        tick(start / count)
        stop = min(start + thickness, count)
        yield slice(start, stop), grid.part(np.array([start, 0, 0]), np.array([stop, *grid.shape[1:]]))


def background(values: np.ndarray) -> float:
    """The value of most of the border, or else the lowest one: an image cut from inside the body has no border."""
    faces = [values.take([0, -1], axis).ravel() for axis in range(3) if values.shape[axis] > 1]
    border = np.sort(np.concatenate(faces or [values.ravel()]))
    middle = border[border.size // 2]
    if np.isfinite(middle) and np.mean(border == middle) > 0.5:
        return float(middle)
    known = values[np.isfinite(values)]
    return float(known.min()) if known.size else 0.0


def warp_volume(
    volume: Volume,
    grid: Grid,
    mapping: PointMap,
    interpolation: str = "linear",
    fill: float | None = None,
    tick: Tick = no_tick,
) -> Volume:
    """The volume on `grid`, with its type and range. What it does not cover gets `fill`, or else its background."""
    values, order = volume.array, INTERPOLATIONS[interpolation]
    fill = background(values) if fill is None else fill
    if values.dtype.kind == "f":
        values = np.where(np.isfinite(values), values, fill)
    source = ndimage.spline_filter(values, order, mode="mirror") if order > 1 else values
    limits = (values.min(), values.max()) if order > 1 else None  # a spline overshoots at edges
    warped = np.empty(grid.shape, values.dtype)
    for rows, slab in slabs(grid, tick):
        indices = np.moveaxis(volume.grid.index_of(mapping(slab.points())), -1, 0)
        last = np.reshape(volume.grid.shape, (3, 1, 1, 1)) - 1
        inside, indices = ((indices >= -0.5) & (indices < last + 0.5)).all(0), indices.clip(0, last)
        if order == 0:
            part = values[tuple((indices + 0.5).astype(np.intp))]
        else:
            part = ndimage.map_coordinates(source, indices, np.float64, order, "mirror", prefilter=False)
            part = part.clip(*limits) if limits else part
            part = part if values.dtype.kind == "f" else np.rint(part)
        warped[rows] = part
        warped[rows][~inside] = fill
    return Volume(warped, grid, volume.name)
