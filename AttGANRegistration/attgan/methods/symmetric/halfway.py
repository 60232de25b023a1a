"""The half-way space: its grids, the knots that hold the field, and each scan as it is seen from there.

Swapping the scans gives the same voxels. The knots are every second one of them.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid, Volume, at_right_angles, transform_points
from attgan.images.holes import without_holes
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor
from attgan.methods.grids import cubic_grid, foreground_box, sampling_grid, voxel_size
from attgan.methods.pyramid import Coverage, values_and_known
from attgan.methods.resampling import reduce_image

# Out of step with the scans' voxels, so that the errors of interpolation average out instead of adding up.
OUT_OF_STEP = 1.13
# Of the overlap's length, where one scan goes on. Beyond the grid nothing could hold its bone, so then it is wider.
_MARGIN, _MARGIN_TO_HOLD = 0.25, 1.0
_RIM = 6  # voxels around the anatomy
_COARSEST_SIZE = 16

_BLANK = 0.01


def midway_grids(
    scans: tuple[Volume, Volume], linear: np.ndarray, no_finer_than: float, most: int, *, holding: bool
) -> list[Grid]:
    """From coarse to fine, in the fixed scan's world, with cubic voxels and an odd number of them along each axis."""
    fixed, moving = (foreground_box(scan, 0) for scan in scans)
    boxes = fixed, Grid(moving.shape, np.linalg.inv(linear) @ moving.index_to_world)
    spacing = max(OUT_OF_STEP * max(voxel_size(box).min() for box in boxes), no_finer_than)
    directions = _between(*boxes)
    corners = np.array([_corners(box) @ directions for box in boxes])
    lows = corners.min(1)
    highs = corners.max(1)
    low, high = np.sort([lows.max(0), highs.min(0)], 0)
    thick = high - low > spacing
    margin = (_MARGIN_TO_HOLD if holding else _MARGIN) * (high - low).max() * thick
    low = np.maximum(low - margin, lows.min(0))
    high = np.minimum(high + margin, highs.max(0))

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
    return at_right_angles(one * thin[0] + other * thin[1])


@dataclass(frozen=True, eq=False)
class Knots:
    voxels: Grid
    kernels: Kernels

    @cached_property
    def grid(self) -> Grid:
        a, b, c = ((size + 1) // 2 for size in self.voxels.shape)
        return Grid((a, b, c), self.voxels.index_to_world @ np.diag([2, 2, 2, 1]))

    def gather(self, image: Tensor, weight: Tensor | None = None) -> Tensor:
        """Each knot's share of the voxels around it."""
        return self.kernels.halved(image, self._ones if weight is None else weight)

    @cached_property
    def _ones(self) -> Tensor:
        return torch.ones(self.voxels.shape, device=self.kernels.device)

    def spread(self, stack: Tensor) -> Tensor:
        """From the knots to the voxels."""
        return self.kernels.resample(stack, self.voxels.shape, np.diag([0.5, 0.5, 0.5, 1]))

    def blur(self, sigma: float, *maps: Tensor) -> Tensor:
        return self.kernels.smooth(torch.stack(maps), [taps.gaussian(sigma)] * 3)


class Sight(NamedTuple):
    """On a half-way grid."""

    values: Tensor
    known: Tensor
    outline: Tensor | None


@dataclass(frozen=True, eq=False)
class Scan:
    """`linear` takes the fixed scan's world to this one's. The maps run from 0 to 1."""

    kernels: Kernels
    grid: Grid
    linear: np.ndarray
    coverage: Coverage
    values: Tensor
    outline: Tensor | None  # what was kept, if the anatomy was cut out of the scan
    held: Tensor | None  # what keeps its volume

    @classmethod
    def of(
        cls,
        scaled: Volume,
        held: Volume | None,
        linear: np.ndarray,
        spacing: float,
        kernels: Kernels,
        *,
        stripped: bool,
    ) -> Scan:
        grid = sampling_grid(scaled.grid, spacing)

        def on_grid(array: np.ndarray) -> Tensor:
            return reduce_image(to_tensor(array, kernels.device).nan_to_num(), scaled.grid, grid, kernels)

        values, known = values_and_known(scaled, grid, kernels)
        coverage = Coverage(None, grid) if known is None else Coverage.of(known, grid)
        held_map = None if held is None else on_grid(held.array)
        outline = on_grid(without_holes(scaled.array > _BLANK)) if stripped else None
        return cls(kernels, grid, linear, coverage, values, outline, held_map)

    def reduced(self, spacing: float, finest: Grid) -> Scan:
        if voxel_size(self.grid).min() >= spacing:
            return self
        grid = cubic_grid(finest, spacing)

        def on_grid(image: Tensor | None) -> Tensor | None:
            return None if image is None else reduce_image(image, self.grid, grid, self.kernels)

        values = reduce_image(self.values, self.grid, grid, self.kernels)
        return replace(self, grid=grid, values=values, outline=on_grid(self.outline), held=on_grid(self.held))

    def seen(self, grid: Grid, field: Tensor) -> Sight:
        kernels = self.kernels
        matrix = grid.index_to_index(self.grid, self.linear)
        outline = None if self.outline is None else kernels.warp(self.outline, field, matrix)
        known = self.coverage.seen_from(grid, self.linear, field, kernels)
        return Sight(kernels.warp(self.values, field, matrix), known, outline)

    def held_on(self, grid: Grid, field: Tensor) -> Tensor | None:
        if self.held is None:
            return None
        matrix = grid.index_to_index(self.grid, self.linear)
        return self.kernels.warp(self.held, field, matrix).mul_(self.kernels.inside(self.grid.shape, field, matrix))
