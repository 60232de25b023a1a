"""The grids between the two scans. Swapping the scans gives the same voxels."""

from __future__ import annotations

import itertools
import math

import numpy as np

from attgan.geometry import Grid, Volume, transform_points
from attgan.methods.grids import foreground_box, voxel_size

# Out of step with the scans' voxels, so that the errors of interpolation average out instead of adding up.
OUT_OF_STEP = 1.13
# Of the overlap's length, where one scan goes on. Beyond the grid nothing could hold its bone, so then it is wider.
_MARGIN, _MARGIN_TO_HOLD = 0.25, 1.0
_RIM = 6  # voxels around the anatomy
_COARSEST_SIZE = 16


def midway_grids(
    scans: tuple[Volume, Volume], linear: np.ndarray, no_finer_than: float, most: int, *, holding: bool
) -> list[Grid]:
    """From coarse to fine, in the fixed scan's world, with cubic voxels and an odd number of them along each axis."""
    fixed, moving = (foreground_box(scan, 0) for scan in scans)
    boxes = fixed, Grid(moving.shape, np.linalg.inv(linear) @ moving.index_to_world)
    spacing = max(OUT_OF_STEP * max(voxel_size(box).min() for box in boxes), no_finer_than)
    directions = _between(*boxes)
    corners = np.array([_corners(box) @ directions for box in boxes])
    lows, highs = corners.min(1), corners.max(1)
    low, high = np.sort([lows.max(0), highs.min(0)], 0)
    thick = high - low > spacing
    margin = (_MARGIN_TO_HOLD if holding else _MARGIN) * (high - low).max() * thick
    low, high = np.maximum(low - margin, lows.min(0)), np.minimum(high + margin, highs.max(0))

    def grid_at(step: float) -> Grid:
        halves = np.ceil((high - low + 2 * _RIM * spacing) / 2 / step).astype(int) * thick
        matrix = np.eye(4)
        matrix[:3] = np.column_stack([directions * step, directions @ ((low + high) / 2 - halves * step)])
        return Grid(tuple((2 * halves + 1).tolist()), matrix)

    while math.prod(grid_at(spacing).shape) > most:
        spacing *= 1.05
    grids = [grid_at(spacing)]
    while np.median(grids[0].shape) >= 2 * _COARSEST_SIZE:
        grids.insert(0, grid_at(spacing * 2 ** len(grids)))
    return grids


def _corners(grid: Grid) -> np.ndarray:
    return transform_points(grid.index_to_world, np.array(list(itertools.product(*((0, n - 1) for n in grid.shape)))))


def _between(first: Grid, second: Grid) -> np.ndarray:
    """Unit axes half way between the grids', or a slab's own: a tilted grid would cut through it."""
    one, other = (grid.axes / grid.spacing for grid in (first, second))
    order = max(itertools.permutations(range(3)), key=lambda axes: np.abs((one * other[:, axes]).sum(0)).sum())
    other = other[:, order] * np.where((one * other[:, order]).sum(0) < 0, -1, 1)
    thin = [((np.array(grid.shape) - 0.999) * grid.spacing).min() ** -4 for grid in (first, second)]
    left, _, right = np.linalg.svd(one * thin[0] + other * thin[1])
    return left @ right
