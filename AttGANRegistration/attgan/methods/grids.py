"""The grids that the stages work on: cubic voxels, in one axis order, whatever the files had."""

from __future__ import annotations

import itertools
import math

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume, at_right_angles
from attgan.settings import Settings

MOST_VOXELS = Settings().most_voxels
_FEWEST_VOXELS = 32
_CHEAP_VOXELS = 1_500_000
_WORTH_COARSENING = 1.15
_BACKGROUND = 0.02


def cubic_grid(grid: Grid, spacing: float) -> Grid:
    """A grid of cubic voxels that covers `grid`, along its axes, reordered to run superior, anterior and right."""
    square = at_right_angles(grid.axes / grid.spacing)  # for a sheared grid
    order = max(itertools.permutations(range(3)), key=lambda axes: np.abs(square[(2, 1, 0), axes]).sum())
    directions = square[:, order] * np.where(square[(2, 1, 0), order] < 0, -1, 1)
    extent = np.abs(directions.T @ grid.axes) @ (np.array(grid.shape) - 1)
    steps = np.ceil(extent / spacing - 0.01).astype(int)
    matrix = np.eye(4)
    matrix[:3, :3] = directions * spacing
    matrix[:3, 3] = grid.centre - matrix[:3, :3] @ steps / 2
    return Grid(tuple((steps + 1).tolist()), matrix)


def voxel_size(grid: Grid) -> np.ndarray:
    """The spacing, without the thickness of a single slice, which is arbitrary."""
    return grid.spacing[np.array(grid.shape) > 1]


def useful_spacing(scaled: Volume, moving: Grid) -> float:
    """The finest that is worth matching at. Thick slices, or a coarser partner, hold less than their pixels suggest."""
    fixed = foreground_box(scaled, 0)
    finest = float(voxel_size(scaled.grid).min())
    own, other = (float(np.exp(np.log(voxel_size(grid)).mean())) for grid in (scaled.grid, moving))
    # Small images cost little, and have no voxels to spare.
    affordable = float(np.cbrt(abs(np.linalg.det(fixed.axes)) * math.prod(fixed.shape) / _CHEAP_VOXELS))
    useful = min(max(own, math.sqrt(own * other)), affordable) if min(fixed.shape) > 1 else finest
    return useful if useful > _WORTH_COARSENING * finest else finest


def working_grid(scaled: Volume, no_finer_than: float = 0, margin: int = 6, most_voxels: int = MOST_VOXELS) -> Grid:
    """A cubic grid `margin` voxels wider than the anatomy, as fine as the image while under `most_voxels`."""
    spacing = max(voxel_size(scaled.grid).min(), no_finer_than)
    grid = cubic_grid_under(most_voxels, foreground_box(scaled, margin * spacing), spacing)
    if spacing > 1.5 * voxel_size(scaled.grid).min() and max(grid.shape) < _FEWEST_VOXELS:
        raise InputError(
            f"{scaled.name or 'the fixed image'} is only {max(grid.shape)} voxels wide at a spacing of {spacing:g} mm; "
            "use the general preset, or a smaller spacing"
        )
    return grid


def sampling_grid(moving: Grid, working_spacing: float, most_voxels: int = MOST_VOXELS) -> Grid:
    """The moving image's own grid if it will do, since resampling blurs; otherwise a cubic one."""
    spacing = max(voxel_size(moving).min(), working_spacing)
    most_voxels *= 4  # it is not cropped, and a voxel of it costs far less
    if (
        all(spacing / 1.5 <= step <= spacing * 1.5 for step in voxel_size(moving))
        and math.prod(moving.shape) <= most_voxels
    ):
        return moving
    return cubic_grid_under(most_voxels, moving, spacing)


def cubic_grid_under(voxels: int, grid: Grid, spacing: float) -> Grid:
    while math.prod((cubic := cubic_grid(grid, spacing)).shape) > voxels:
        spacing *= 1.05
    return cubic


def foreground_box(scaled: Volume, margin_mm: float) -> Grid:
    grid = scaled.grid
    foreground = scaled.array > _BACKGROUND
    used = [np.flatnonzero(foreground.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
    margin = np.ceil(margin_mm / grid.spacing - 0.01).astype(int)
    first = np.maximum([indices[0] for indices in used] - margin, 0)
    last = np.minimum([indices[-1] for indices in used] + margin, np.array(grid.shape) - 1)
    return grid.part(first, last + 1)
