"""Brains as the perceptual network sees them, and the forces with which that pulls on a field."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.grids import cubic_grid
from attgan.methods.perceptual.network import CLASSES, SPACING
from attgan.methods.perceptual.tissue_maps import Brightness, soft_tissue_maps
from attgan.methods.pyramid import Level
from attgan.methods.resampling import reduce_image, reduce_stack

_FINEST_SPACING = 1.4  # mm; on finer levels the intensities say more than the classes do
_NARROWEST, _MOST_VOXELS = 32, 3_000_000  # at the network's spacing
# Two classes that never touch share a channel, with opposite signs. Deep nuclei count for more: their edges are faint.
_CHANNELS = (
    {"ventricles": 1.4},
    {"cerebellar cortex": 1, "putamen": -1.7},
    {"cerebellar white matter": 1, "hippocampus": -1.7},
    {"brain stem": 1.7, "caudate": -1.7},
    {"thalamus": 1.7, "amygdala": -1.7},
    {"ventral diencephalon": 1.7},
    {"pallidum": 1.7},
)
CLASS_CHANNELS = len(_CHANNELS)
# In the refinement, both outweigh the correlation.
_MAPS_HEIGHTS, _CLASSES_PULL = (1, 2.2, 1.8), 3


def can_perceive(grid: Grid) -> bool:
    """Whether the grid is about as large as a head."""
    shape = cubic_grid(grid, SPACING).shape
    return min(shape) >= _NARROWEST and math.prod(shape) <= _MOST_VOXELS


def tissue_volumes(shares: Tensor) -> dict[str, float]:
    """Of each class, in mL."""
    return dict(zip(CLASSES, (shares.sum((1, 2, 3)) * SPACING**3 / 1000).tolist(), strict=True))


def aligned_images(level: Level, finest: Level, linear: np.ndarray) -> Iterator[tuple[str, Tensor]]:
    """The fixed image on the level's grid, and then the moving one there."""
    yield "fixed", level.fixed * level.fixed_known
    # From the finest level, or the moving image would be more blurred than the fixed one.
    still = finest.kernels.no_field(finest.grid.shape)
    aligned = finest.warp(linear, still).mul_(finest.overlap(linear, still))
    yield "moving", reduce_image(aligned, finest.grid, level.grid, finest.kernels)


@dataclass(frozen=True, eq=False)
class Brain:
    """What the network found in one image, on its brightness's grid."""

    classes: Tensor
    tissues: Tensor
    brightness: Brightness

    @classmethod
    def of(cls, image: Tensor, shares: Tensor, grid: Grid, kernels: Kernels) -> Brain:
        """From each class's share of each voxel."""
        classes = shares.new_zeros(CLASS_CHANNELS, *grid.shape)
        for channel, members in zip(classes, _CHANNELS, strict=True):
            for name, height in members.items():
                channel.add_(shares[CLASSES.index(name)], alpha=height)
        return cls(classes, soft_tissue_maps(shares), Brightness.measure(image, shares, grid, kernels))

    def with_tissue_maps(self, image: Tensor, grid: Grid, linear: np.ndarray | None = None, *, sharp: bool) -> Tensor:
        """The image, followed by its two tissue maps. `linear` leads from `grid` to here."""
        if sharp:
            return self.brightness.with_tissue_maps(image, grid, linear)
        matrix = grid.index_to_index(self.brightness.grid, linear)
        return torch.cat([image[None], self.brightness.kernels.resample(self.tissues, grid.shape, matrix)])


@dataclass(frozen=True, eq=False)
class Classes:
    """Of the fixed image, and of the moving one after the linear stage, on one level's grid."""

    fixed: Tensor
    moving: Tensor
    kernels: Kernels

    def pull(self, field: Tensor, weight: Tensor) -> Tensor:
        """How each voxel of an update to the field lowers their weighted, summed squared distance."""
        slope = self.kernels.mismatch_slope(self.fixed[None], self.moving[None], weight[None], field[None])[0]
        return self.kernels.by_update(field, slope.mul_(-_CLASSES_PULL))


@dataclass(frozen=True, eq=False)
class PerceivedBrains:
    images: dict[Level, tuple[Tensor, Tensor]]  # the fixed and the moving image, each followed by its tissue maps
    classes: dict[float, Classes]  # by spacing, since they hold in whatever contrast a level is given
    both_t1: bool
    only_one_t1: bool

    @classmethod
    def of(
        cls, fixed: Brain, moving: Brain, levels: list[Level], linear: np.ndarray, *, one_contrast: bool = True
    ) -> PerceivedBrains:
        """From what was found in each of `aligned_images`."""
        finest, kernels, grid = levels[-1], levels[-1].kernels, fixed.brightness.grid
        # Maps of two kinds would put the same edge in slightly different places.
        sharp = one_contrast and fixed.brightness.is_t1 and moving.brightness.is_t1
        fixed_maps = fixed.with_tissue_maps(finest.fixed, finest.grid, sharp=sharp)
        moving_maps = moving.with_tissue_maps(finest.moving, finest.moving_grid, np.linalg.inv(linear), sharp=sharp)
        images = {}
        classes = {}
        finer = finest
        for level in reversed(levels):
            fixed_maps = reduce_stack(fixed_maps, finer.grid, level.grid, kernels)
            moving_maps = reduce_stack(moving_maps, finer.moving_grid, level.moving_grid, kernels)
            images[level] = fixed_maps, moving_maps
            if level.spacing >= _FINEST_SPACING:
                first, second = (reduce_stack(brain.classes, grid, level.grid, kernels) for brain in (fixed, moving))
                classes[level.spacing] = Classes(first, second, kernels)
            finer = level
        return cls(images, classes, sharp, fixed.brightness.is_t1 != moving.brightness.is_t1)

    def take_images(self, level: Level) -> tuple[Tensor, Tensor] | None:
        """Weighted for the refinement, and then forgotten, to spare memory. None if the level is not of this pair."""
        if level not in self.images:
            return None
        fixed, moving = self.images.pop(level)
        if any(moving is other for _, other in self.images.values()):  # a coarse moving image serves several levels
            moving = moving.clone()
        heights = fixed.new_tensor(_MAPS_HEIGHTS)[:, None, None, None]
        return fixed.mul_(heights), moving.mul_(heights)
