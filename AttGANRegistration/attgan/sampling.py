"""Turns any transform into a `Mapping`: a linear part and a field."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, PointMap, transform_points
from attgan.job import Tick, no_tick
from attgan.warping import slabs

_FIT_POINTS_ACROSS = 24


def sample_mapping(transform: PointMap, grid: Grid, linear: np.ndarray | None = None, tick: Tick = no_tick) -> Mapping:
    """A mapping that equals `transform` at every voxel of `grid`. Its linear part is `linear`, or the best fit."""
    linear = best_affine(transform, grid) if linear is None else linear
    to_index, steps = grid.world_to_index @ np.linalg.inv(linear), np.empty((3, *grid.shape), np.float32)
    for rows, slab in slabs(grid, tick):
        points = slab.points()
        steps[:, rows] = np.moveaxis(transform_points(to_index, transform(points)) - grid.index_of(points), -1, 0)
    return Mapping(linear, Field(steps, grid))


def best_affine(transform: PointMap, grid: Grid) -> np.ndarray:
    """The 4 x 4 matrix that is nearest to `transform` over the grid, by least squares."""
    # A single slice is taken as a slab, or nothing would decide what happens across it.
    spans = [(0.0, size - 1.0) if size > 1 else (-0.25, 0.25) for size in grid.shape]
    along = [np.linspace(first, last, _FIT_POINTS_ACROSS) for first, last in spans]
    indices = np.stack(np.meshgrid(*along), -1).reshape(-1, 3)
    points = transform_points(grid.index_to_world, indices)
    landed = transform(points)
    if not np.isfinite(landed).all():
        raise InputError("the transform holds values that are not numbers")
    slope = np.linalg.lstsq(points - points.mean(0), landed - landed.mean(0), rcond=None)[0].T
    matrix = np.eye(4)
    # A transform that collapses space has no linear part that could be undone, so its shift stands in.
    matrix[:3, :3] = slope if np.linalg.svd(slope, compute_uv=False).min() > 1e-3 else np.eye(3)
    matrix[:3, 3] = landed.mean(0) - matrix[:3, :3] @ points.mean(0)
    return matrix
