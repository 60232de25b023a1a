"""What every stage works on: the two images at each scale."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.geometry import Grid, Volume
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.grids import cubic_grid, sampling_grid
from attgan.methods.resampling import reduce_image

WINDOW = taps.box(5)
_COARSEST_SIZE = 16


@dataclass(frozen=True, eq=False)
class Level:
    """One scale. The moving image keeps a grid of its own, so a warp interpolates it only once."""

    kernels: Kernels
    fixed: Tensor
    grid: Grid
    moving: Tensor
    moving_grid: Grid

    def warp(self, linear: np.ndarray, field: Tensor) -> Tensor:
        return self.kernels.warp(self.moving, field, self.grid.index_to_index(self.moving_grid, linear))

    def overlap(self, linear: np.ndarray, field: Tensor) -> Tensor:
        """1 where a voxel lands inside the moving image, fading to 0 one voxel outside it."""
        matrix = self.grid.index_to_index(self.moving_grid, linear)
        matrix[:3, 3] += 1
        return self.kernels.warp(functional.pad(torch.ones_like(self.moving), (1,) * 6), field, matrix)

    def match(self, estimate: Estimate) -> float:
        """Squared local correlation where the images overlap, as a share of the fixed image's with itself."""
        field = estimate.field_on(self.grid, self.kernels)
        overlap = self.overlap(estimate.linear, field)
        reached = self.kernels.correlation(self.fixed, self.warp(estimate.linear, field), WINDOW)[0]
        return float((reached * overlap).sum() / (self._self_match * overlap).sum().clamp(min=1e-6))

    @cached_property
    def _self_match(self) -> Tensor:
        return self.kernels.correlation(self.fixed, self.fixed, WINDOW)[0]

    def reduced(self, grid: Grid, moving_grid: Grid) -> Level:
        fixed = reduce_image(self.fixed, self.grid, grid, self.kernels)
        moving = reduce_image(self.moving, self.moving_grid, moving_grid, self.kernels)
        return Level(self.kernels, fixed, grid, moving, moving_grid)


class Pair:
    """Two images scaled to 0..1. `levels` runs from coarse to fine, halving the spacing each time."""

    def __init__(self, finest: Level) -> None:
        self.kernels, self.levels = finest.kernels, [finest]
        spacing = float(finest.grid.spacing[0])
        while np.median(self.levels[0].grid.shape) >= 2 * _COARSEST_SIZE:
            spacing *= 2
            grids = (cubic_grid(grid, spacing) for grid in (finest.grid, finest.moving_grid))
            self.levels.insert(0, self.levels[0].reduced(*grids))

    @classmethod
    def from_volumes(cls, fixed: Volume, moving: Volume, grid: Grid, kernels: Kernels) -> Pair:
        """The pair whose finest level lies on the cubic `grid`."""
        images = [to_tensor(volume.array, kernels.device) for volume in (fixed, moving)]
        moving_grid = sampling_grid(moving.grid, grid.spacing[0])
        return cls(Level(kernels, images[0], fixed.grid, images[1], moving.grid).reduced(grid, moving_grid))

    @classmethod
    def on_one_grid(cls, fixed: Tensor, moving: Tensor, grid: Grid, kernels: Kernels) -> Pair:
        return cls(Level(kernels, fixed, grid, moving, grid))

    def levels_up_to(self, voxels: int) -> list[Level]:
        """The levels of at most so many voxels, and the coarsest in any case."""
        return [level for level in self.levels if level.fixed.numel() <= voxels] or self.levels[:1]
