"""Turns any transform into a `Mapping`: a linear part and a field."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, PointMap, transform_points
from attgan.images.resample import NOT_NUMBERS, landing_indices, slabs
from attgan.job import Tick, no_tick

_STEPS_ACROSS_LANDMARKS, _LANDMARK_MARGIN = 64, 0.1
_FIT_POINTS_ACROSS = 24


def check_mapping(mapping: Mapping) -> None:
    """Refuse one of which nothing could be measured."""
    planes = mapping.field.steps if mapping.field else ()
    if not all(np.isfinite(part).all() for part in (mapping.linear, *planes)):
        raise InputError(NOT_NUMBERS)
    if np.linalg.matrix_rank(mapping.linear[:3, :3]) < 3:
        raise InputError("the transform flattens space: its linear part cannot be undone")


def sample_mapping(transform: PointMap, grid: Grid, linear: np.ndarray | None = None, tick: Tick = no_tick) -> Mapping:
    """A mapping that equals `transform` at every voxel of `grid`. Its linear part is `linear`, or the best fit."""
    linear = best_affine(transform, grid) if linear is None else linear
    check_mapping(Mapping(linear))
    steps = np.empty((3, *grid.shape), np.float32)
    for rows, _ in slabs(grid, tick):
        steps[:, rows] = sample_steps(transform, grid, rows, linear)
    return Mapping(linear, Field(steps, grid))


def sample_steps(transform: PointMap, grid: Grid, rows: slice, linear: np.ndarray) -> np.ndarray:
    """Some rows of the field on `grid` that, followed by `linear`, equals `transform`."""
    landed = landing_indices(transform, grid, rows, grid.world_to_index @ np.linalg.inv(linear))
    for part, start in zip(landed, np.ogrid[rows, : grid.shape[1], : grid.shape[2]], strict=True):
        part -= start
    return landed.astype(np.float32)


def overall_affine(mapping: Mapping) -> np.ndarray:
    """Its linear part, with whatever of that is baked into its field, as in a saved displacement image."""
    return best_affine(mapping, mapping.field.grid) if mapping.field else mapping.linear


def best_affine(transform: PointMap, grid: Grid) -> np.ndarray:
    """The 4 x 4 matrix that is nearest to `transform` over the grid, by least squares."""
    # A single slice is taken as a slab, or nothing would decide what happens across it.
    spans = [(0.0, size - 1.0) if size > 1 else (-0.25, 0.25) for size in grid.shape]
    along = [np.linspace(first, last, _FIT_POINTS_ACROSS) for first, last in spans]
    indices = np.stack(np.meshgrid(*along), -1).reshape(-1, 3)
    points = transform_points(grid.index_to_world, indices)
    landed = transform(points)
    if not np.isfinite(landed).all():
        raise InputError(NOT_NUMBERS)
    slope = np.linalg.lstsq(points - points.mean(0), landed - landed.mean(0), rcond=None)[0].T
    matrix = np.eye(4)
    # A transform that collapses space has no linear part that could be undone, so its shift stands in.
    matrix[:3, :3] = slope if np.linalg.svd(slope, compute_uv=False).min() > 1e-3 else np.eye(3)
    matrix[:3, 3] = landed.mean(0) - matrix[:3, :3] @ points.mean(0)
    return matrix


def grid_around(landmarks: np.ndarray) -> Grid:
    """Where a thin-plate spline is sampled when no image says."""
    sizes = np.ptp(landmarks, axis=0)
    longest = float(sizes.max()) or 1.0
    step = longest / _STEPS_ACROSS_LANDMARKS
    margin = longest * _LANDMARK_MARGIN
    matrix = np.diag([step, step, step, 1])
    matrix[:3, 3] = landmarks.min(0) - margin
    return Grid.from_ijk(tuple(np.ceil((sizes[::-1] + 2 * margin) / step) + 1), matrix)
