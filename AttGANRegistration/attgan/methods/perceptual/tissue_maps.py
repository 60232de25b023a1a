"""Tissue maps of a brain: how far each voxel is tissue, and how far white matter.

A T1 scan's own intensities are cut sharply between the local brightness of fluid, grey and white. The perceptual
network only says where to measure that, so the edges keep the image's full resolution. In any other contrast the maps
are the network's own.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.methods.perceptual.network import CLASSES

_NEIGHBOURHOOD = [taps.gaussian(6.0)] * 3  # in the network's voxels: wider than a gyrus, narrower than a bias field
_TISSUE_EDGE, _TISSUE_RAMP = 0.72, 0.29  # as shares of grey matter's brightness
_WHITE_RAMP = 0.42  # as a share of the step from grey to white matter
_HEIGHT = 2.0  # of a tissue map, whose pull grows with the square of this
_LEAST_CONTRAST = 1.25  # of white to grey matter: T1 has 1.4 or more


def soft_tissue_maps(shares: Tensor) -> Tensor:
    """From each class's share of each voxel."""
    share = dict(zip(CLASSES, shares, strict=True))
    tissue = 1 - share["outside"] - share["ventricles"]
    return torch.stack([tissue, share["white matter"] + share["cerebellar white matter"]]).mul_(_HEIGHT)


@dataclass(frozen=True, eq=False)
class Brightness:
    """On `grid`: where the brain is, the local brightness of grey matter, and that of white matter."""

    stack: Tensor
    grid: Grid
    kernels: Kernels
    white_to_grey: float  # their ratio over the whole brain
    fluid_to_grey: float

    @classmethod
    def measure(cls, image: Tensor, shares: Tensor, grid: Grid, kernels: Kernels) -> Brightness:
        """From each class's share of each voxel."""
        share = dict(zip(CLASSES, shares, strict=True))
        pure = torch.stack([share["cortex"] + share["cerebellar cortex"], share["white matter"]]).square_().square_()
        overall = (pure * image).sum((1, 2, 3), keepdim=True) / pure.sum((1, 2, 3), keepdim=True)
        sums, weights = (kernels.smooth(stack, _NEIGHBOURHOOD) for stack in (pure * image, pure))
        local = (sums + 0.01 * overall) / (weights + 0.01)  # far from any such tissue, the overall value
        brain = (1 - share["outside"]).mul_(3).clamp_(0, 1)
        ventricles = share["ventricles"].square().square_()
        fluid = (ventricles * image).sum() / ventricles.sum()
        stack = torch.cat([brain[None], local])
        return cls(stack, grid, kernels, float(overall[1] / overall[0]), float(fluid / overall[0]))

    @property
    def is_t1(self) -> bool:
        return self.white_to_grey > _LEAST_CONTRAST and self.fluid_to_grey < 1

    def with_tissue_maps(self, image: Tensor, grid: Grid, linear: np.ndarray | None = None) -> Tensor:
        """The image, how far each voxel is tissue, and how far white matter. `linear` leads from `grid` to here."""
        stack = self.kernels.resample(self.stack, grid.shape, grid.index_to_index(self.grid, linear))
        brain, grey, white = stack  # each becomes a channel of the result, which spares the memory of three more
        torch.div(image - grey, white.sub_(grey).clamp_(min=0.02), out=white).sub_(0.5).div_(_WHITE_RAMP)
        torch.div(image, grey, out=grey).sub_(_TISSUE_EDGE).div_(_TISSUE_RAMP)
        stack[1:].add_(0.5).clamp_(0, 1).mul_(brain.mul_(_HEIGHT))
        stack[0] = image
        return stack
