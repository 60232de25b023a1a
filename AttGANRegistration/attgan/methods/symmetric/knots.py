"""The field is held on knots: every second voxel of a half-way grid."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps

_HAT = (0.25, 0.5, 0.25)


@dataclass(frozen=True, eq=False)
class Knots:
    voxels: Grid
    kernels: Kernels

    @cached_property
    def grid(self) -> Grid:
        a, b, c = ((size + 1) // 2 for size in self.voxels.shape)
        return Grid((a, b, c), self.voxels.index_to_world @ np.diag([2, 2, 2, 1]))

    def gather(self, image: Tensor) -> Tensor:
        """Each knot's share of the voxels around it."""
        return self.kernels.smooth(image[None], [_HAT] * 3)[0, ::2, ::2, ::2].contiguous()

    def spread(self, stack: Tensor) -> Tensor:
        """From the knots to the voxels."""
        return self.kernels.resample(stack, self.voxels.shape, np.diag([0.5, 0.5, 0.5, 1]))

    def blur(self, sigma: float, *maps: Tensor) -> Tensor:
        return self.kernels.smooth(torch.stack(maps), [taps.gaussian(sigma)] * 3)
