"""A pair as the perceptual network sees it, and the force with which those features pull on a field."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.gan.perception import CLASSES, SPACING, SUMMARY_CHANNELS
from attgan.methods.grids import cubic_grid
from attgan.methods.resampling import reduce_stack

FINEST_SPACING = 2.8  # mm; on finer levels the intensities say more than the features do
_NARROWEST, _MOST_VOXELS = 32, 3_000_000  # at the network's spacing
# Small classes count for more: their edges are faint, where the cortex is plain to see in the intensities.
_WEIGHTS = (0, 2, 0.3, 0.3, 3, 1, 3, *[1] * SUMMARY_CHANNELS)
_HALVING = np.array([[2, 0, 0, 0.5], [0, 2, 0, 0.5], [0, 0, 2, 0.5], [0, 0, 0, 1]])
# In mL, with wide margins round the brains of children and adults. The network takes some of a neck for brain too.
_BRAIN = {"cortex": (250, 1600), "white matter": (200, 1500), "deep grey matter": (25, 110), "brain stem": (15, 90)}


def can_perceive(grid: Grid) -> bool:
    """Whether the grid is about as large as a head."""
    shape = cubic_grid(grid, SPACING).shape
    return min(shape) >= _NARROWEST and math.prod(shape) <= _MOST_VOXELS


def half_grid(grid: Grid) -> Grid:
    """Where `Perception.describe` puts the features of an image on this grid."""
    return Grid(tuple(((np.array(grid.shape) + 1) // 2).tolist()), grid.index_to_world @ _HALVING)


def shows_brain(features: Tensor) -> bool:
    """The network finds classes in any image, but in these amounts only in a whole T1 brain."""
    volumes = dict(zip(CLASSES, (features.sum((1, 2, 3)) * (2 * SPACING) ** 3 / 1000).tolist(), strict=False))
    return all(low < volumes[name] < high for name, (low, high) in _BRAIN.items())


@dataclass(frozen=True, eq=False)
class Perceived:
    """The features of the fixed image, and of the moving one after the linear stage, on one grid."""

    fixed: Tensor
    moving: Tensor
    grid: Grid
    kernels: Kernels

    def on(self, grid: Grid) -> Perceived | None:
        """Weighted, for one level of the pair. None if that is finer than the features."""
        if grid.spacing[0] < FINEST_SPACING:
            return None
        reduced = (reduce_stack(stack, self.grid, grid, self.kernels) for stack in (self.fixed, self.moving))
        fixed, moving = (
            torch.stack([part * math.sqrt(weight) for part, weight in zip(stack, _WEIGHTS, strict=True) if weight])
            for stack in reduced
        )
        return replace(self, fixed=fixed, moving=moving, grid=grid)

    def distance(self, field: Tensor) -> Tensor:
        """The mean squared distance between the fixed features and the moving ones that the field brings to them."""
        return self.kernels.sample(self.moving, field).sub_(self.fixed).square_().sum(0).mean()

    def pull(self, field: Tensor, weight: Tensor) -> Tensor:
        """How each voxel of an update to the field lowers the summed squared distance."""
        slope = self.kernels.mismatch_slope(self.fixed[None], self.moving[None], weight[None], field[None])[0]
        return self.kernels.by_update(field, slope.neg_())
