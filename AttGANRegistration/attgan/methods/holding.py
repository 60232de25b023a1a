"""Ignored regions keep their volume. Nothing in them pulls, so their surroundings could squeeze them at no cost."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from attgan.geometry import Volume
from attgan.kernels.bridge import to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.pair import Level
from attgan.methods.resampling import reduce_image
from attgan.quality.determinants import LEAST_JACOBIAN

_FIRMNESS = 2.0


@dataclass(frozen=True, eq=False)
class Held:
    """Masks from 0 to 1, on the images' grids."""

    fixed: Volume | None
    moving: Volume | None

    def pressure_on(self, level: Level, start: Estimate) -> Callable[[Tensor], Tensor]:
        """From a field, the force that lowers the squared log Jacobian within the masks."""
        kernels, ones = level.kernels, torch.ones_like(level.fixed)
        firmness = torch.zeros_like(ones)
        if self.fixed:
            firmness += reduce_image(to_tensor(self.fixed.array, kernels.device), self.fixed.grid, level.grid, kernels)
        if self.moving:
            mask = to_tensor(self.moving.array, kernels.device).nan_to_num()
            mask = reduce_image(mask, self.moving.grid, level.moving_grid, kernels)
            matrix = level.grid.index_to_index(level.moving_grid, start.linear)
            field = start.field_on(level.grid, kernels)
            firmness += kernels.warp(mask, field, matrix).mul_(kernels.inside(level.moving_grid.shape, field, matrix))
        firmness.clamp_(max=1).mul_(_FIRMNESS)

        def pressure(field: Tensor) -> Tensor:
            return kernels.gradient(kernels.jacobian(field).clamp_(min=LEAST_JACOBIAN).log_().mul_(firmness), ones)

        return pressure
