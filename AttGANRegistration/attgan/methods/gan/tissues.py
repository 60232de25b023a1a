"""Tissue maps of a T1 brain: its own intensities, cut sharply between the local brightness of fluid, grey and white.

The perceptual network only says where to measure that brightness, so the edges keep the image's full resolution.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.methods.gan.perception import CLASSES

_NEIGHBOURHOOD = [taps.gaussian(6.0)] * 3  # in the network's voxels: wider than a gyrus, narrower than a bias field
_TISSUE_EDGE, _TISSUE_RAMP = 0.72, 0.29  # as shares of grey matter's brightness
_WHITE_RAMP = 0.42  # as a share of the step from grey to white matter
_LEAST_CONTRAST = 1.25  # T1 has 1.4 or more; the network takes a proton-density head for a T1 one with 1.1


@dataclass(frozen=True, eq=False)
class Brightness:
    """On `grid`: the local brightness of grey matter, that of white matter, and where the brain is."""

    stack: Tensor
    grid: Grid
    kernels: Kernels

    @classmethod
    def measure(cls, image: Tensor, shares: Tensor, grid: Grid, kernels: Kernels) -> Brightness | None:
        """From each class's share of each voxel. None unless white matter is the brighter, as it is in T1."""
        share = dict(zip(CLASSES, shares, strict=True))
        pure = torch.stack([share["cortex"] + share["cerebellar cortex"], share["white matter"]]).square_().square_()
        overall = (pure * image).sum((1, 2, 3), keepdim=True) / pure.sum((1, 2, 3), keepdim=True)
        if not overall[1] > _LEAST_CONTRAST * overall[0]:
            return None
        sums, weights = (kernels.smooth(stack, _NEIGHBOURHOOD) for stack in (pure * image, pure))
        local = (sums + 0.01 * overall) / (weights + 0.01)  # far from any such tissue, the overall value
        brain = (1 - share["outside"]).mul_(3).clamp_(0, 1)
        return cls(torch.cat([local, brain[None]]), grid, kernels)

    def tissue_maps(self, image: Tensor, grid: Grid, linear: np.ndarray | None = None) -> Tensor:
        """How far each voxel is tissue, and how far white matter, from 0 to 1. `linear` leads from `grid` to here."""
        grey, white, brain = self.kernels.resample(self.stack, grid.shape, grid.index_to_index(self.grid, linear))
        maps = image.new_empty(2, *image.shape)
        torch.div(image, grey, out=maps[0]).sub_(_TISSUE_EDGE).div_(_TISSUE_RAMP)
        torch.sub(image, grey, out=maps[1]).div_(white.sub_(grey).clamp_(min=0.02)).sub_(0.5).div_(_WHITE_RAMP)
        return maps.add_(0.5).clamp_(0, 1).mul_(brain)
