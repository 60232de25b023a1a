"""A pair of T1 brains as the perceptual network sees it, and the forces with which that pulls on a field."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.grids import cubic_grid
from attgan.methods.perceptual.network import CLASSES, SPACING, SUMMARY_CHANNELS
from attgan.methods.perceptual.tissue_maps import Brightness
from attgan.methods.pyramid import Level
from attgan.methods.resampling import reduce_image, reduce_stack

FINEST_SPACING = 2.8  # mm; on finer levels the intensities say more than the features do
_NARROWEST, _MOST_VOXELS = 32, 3_000_000  # at the network's spacing
# Small classes count for more: their edges are faint, where the cortex is plain to see in the intensities.
_WEIGHTS = (0, 2, 0.3, 0.3, 3, 1, 3, *[1] * SUMMARY_CHANNELS)
_HALVING = np.array([[2, 0, 0, 0.5], [0, 2, 0, 0.5], [0, 0, 2, 0.5], [0, 0, 0, 1]])
_TOO_COARSE = 5.6  # mm; where gyri blur together, the features can pull one onto its neighbour


def can_perceive(grid: Grid) -> bool:
    """Whether the grid is about as large as a head."""
    shape = cubic_grid(grid, SPACING).shape
    return min(shape) >= _NARROWEST and math.prod(shape) <= _MOST_VOXELS


def half_grid(grid: Grid) -> Grid:
    """Where `Perception.describe` puts the features of an image on this grid."""
    return Grid(tuple(((np.array(grid.shape) + 1) // 2).tolist()), grid.index_to_world @ _HALVING)


def tissue_volumes(features: Tensor) -> dict[str, float]:
    """Of each class, in mL."""
    return dict(zip(CLASSES, (features.sum((1, 2, 3)) * (2 * SPACING) ** 3 / 1000).tolist(), strict=False))


def aligned_images(level: Level, finest: Level, linear: np.ndarray) -> Iterator[tuple[str, Tensor]]:
    """The fixed image on the level's grid, and then the moving one there."""
    yield "fixed", level.fixed * level.fixed_known
    # From the finest level, or the moving image would be more blurred than the fixed one.
    still = finest.kernels.no_field(finest.grid.shape)
    aligned = finest.warp(linear, still).mul_(finest.overlap(linear, still))
    yield "moving", reduce_image(aligned, finest.grid, level.grid, finest.kernels)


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


@dataclass(frozen=True, eq=False)
class PerceivedBrains:
    features: Perceived
    brightness: tuple[Brightness, Brightness]  # of the fixed image, and of the moving one after `linear`
    finest: Level
    linear: np.ndarray

    @classmethod
    def of(
        cls, fixed: tuple[Tensor, Brightness], moving: tuple[Tensor, Brightness], finest: Level, linear: np.ndarray
    ) -> PerceivedBrains:
        """From the features and the brightness of each of `aligned_images`."""
        features = Perceived(fixed[0], moving[0], half_grid(fixed[1].grid), finest.kernels)
        return cls(features, (fixed[1], moving[1]), finest, linear)

    def features_on(self, level: Level) -> Perceived | None:
        """The features that pull on a coarse level."""
        return self.features.on(level.grid) if level.grid.spacing[0] < _TOO_COARSE else None

    def images_on(self, levels: list[Level]) -> list[tuple[Tensor, Tensor]]:
        """Each level's fixed and moving stack: the image, followed on a fine level by its weighted tissue maps."""
        finest, kernels = self.finest, self.finest.kernels
        fixed = self.brightness[0].with_tissue_maps(finest.fixed, finest.grid)
        moving = self.brightness[1].with_tissue_maps(finest.moving, finest.moving_grid, np.linalg.inv(self.linear))
        return [
            (level.fixed[None], level.moving[None])
            if level.grid.spacing[0] >= FINEST_SPACING
            else (
                reduce_stack(fixed, finest.grid, level.grid, kernels),
                reduce_stack(moving, finest.moving_grid, level.moving_grid, kernels),
            )
            for level in levels
        ]
