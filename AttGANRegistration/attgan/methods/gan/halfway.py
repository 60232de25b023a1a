"""The half-way frame: both images move towards each other, so swapping them gives the inverse transform."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.kernels.taps import WINDOW

_BROAD_UPDATE, _BROAD_FIELD = [taps.gaussian(1.9)] * 3, [taps.gaussian(0.72)] * 3


class Placed(NamedTuple):
    """A stack, and the matrix from a level's indices to its own."""

    stack: Tensor
    matrix: np.ndarray


Side = Sequence[Placed]
"""All that is known of one image on a level: the image, then any tissue maps, then any classes."""


@dataclass(frozen=True, eq=False)
class Halfway:
    """The fields that lead from the half-way frame, on `grid`, to the fixed and to the moving image."""

    fixed: Tensor
    moving: Tensor
    grid: Grid
    kernels: Kernels

    @classmethod
    def still(cls, grid: Grid, kernels: Kernels) -> Halfway:
        return cls(kernels.zero_field(grid.shape), kernels.zero_field(grid.shape), grid, kernels)

    def on(self, grid: Grid) -> Halfway:
        matrix = grid.index_to_index(self.grid)
        fixed, moving = (self.kernels.regrid(field, grid.shape, matrix) for field in (self.fixed, self.moving))
        return Halfway(fixed, moving, grid, self.kernels)

    def moved(self, update: Tensor, *, broad: bool = False) -> Halfway:
        """Each image goes half of the way. After a `broad` update, the fields are smoothed too."""
        fields = [self.kernels.compose(self.fixed, update / -2), self.kernels.compose(self.moving, update / 2)]
        fixed, moving = (self.kernels.smooth(field, _BROAD_FIELD) if broad else field for field in fields)
        return replace(self, fixed=fixed, moving=moving)

    def swapped(self) -> Halfway:
        return replace(self, fixed=self.moving, moving=self.fixed)

    def seen(self, fixed: Side, moving: Side) -> Tensor:
        """Both sides in this frame, as [side, channel, *shape]."""
        sides = (fixed, self.fixed), (moving, self.moving)
        parts = [(stack, field, matrix) for side, field in sides for stack, matrix in side]
        return self.kernels.sample_together(parts).unflatten(0, (2, -1))

    def from_fixed(self) -> Tensor:
        """The field from the fixed image to this frame."""
        return self.kernels.invert(self.fixed, self.grid.shape, np.eye(4))

    def whole(self) -> Tensor:
        """The field from the fixed image to the moving one."""
        return self.kernels.compose(self.moving, self.from_fixed())


def broadened(update: Tensor, kernels: Kernels) -> Tensor:
    """It moves whole regions. A close match that came too soon would put a gyrus on its neighbour."""
    return kernels.smooth(update, _BROAD_UPDATE) * 2.2


def correlation_pull(fixed: Tensor, moving: Tensor, weight: Tensor, kernels: Kernels) -> tuple[Tensor, Tensor]:
    """Squared local correlation at each voxel, and how an update that moves both images raises its sum."""
    match, by_moving = kernels.correlation(fixed, moving, WINDOW)
    by_fixed = kernels.correlation(moving, fixed, WINDOW)[1]
    pull = kernels.gradient(moving, by_moving.mul_(weight)).sub_(kernels.gradient(fixed, by_fixed.mul_(weight)))
    return match, pull.div_(2)
