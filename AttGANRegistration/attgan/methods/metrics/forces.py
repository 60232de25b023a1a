"""What pulls on a field during refinement, for each metric."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from attgan.methods.metrics import mind
from attgan.methods.metrics.mutual_information import JointHistogram
from attgan.methods.pyramid import INTERPOLATION_BLUR, WINDOW, Level

Force = Callable[[Tensor, Tensor], Tensor]
"""From the field, and each voxel's weight."""

MOST_STIFFNESS = 0.5  # as far as the setting goes
_WELL_INSIDE = 0.9  # nearer to a cut, the descriptors are those of the cut, and would drag it
_STIFFER = 2  # each contrast shows edges that the other lacks
_INFORMATION = 20  # makes it about as strong as the other metrics
# On a coarse level, information rewards whatever lies on top of each other, such as a ventricle on white matter.
_COARSE, _COARSE_INFORMATION = 200_000, 8


def correlation_force(level: Level, linear: np.ndarray, stiffness: float, fixed: Tensor, moving: Tensor) -> Force:
    """The stacks hold the level's images, and then any maps that pull by their difference."""
    kernels = level.kernels
    matrix = level.grid.index_to_index(level.moving_grid, linear)
    fixed = kernels.smooth(fixed, [INTERPOLATION_BLUR] * 3)

    def force(field: Tensor, weight: Tensor) -> Tensor:
        return kernels.force(fixed, kernels.sample(moving, field, matrix), WINDOW, field, stiffness, weight)

    return force


def contrast_free_force(level: Level, linear: np.ndarray, stiffness: float, metric: str) -> Force:
    """Of mutual information, of MIND, or of both."""
    kernels = level.kernels
    parts = metric.split("+")
    matrix = level.grid.index_to_index(level.moving_grid, linear)

    information = _COARSE_INFORMATION if level.fixed.numel() < _COARSE and "mind" in parts else _INFORMATION
    if level.fixed.numel() >= _COARSE:
        stiffness = min(_STIFFER * stiffness, MOST_STIFFNESS)

    def described(image: Tensor) -> Tensor:
        blank = torch.zeros_like(image[None])  # in the place of the image that would pull by correlation
        return torch.cat([blank, mind.describe(image)]) if "mind" in parts else blank

    fixed = kernels.smooth(level.fixed[None], [INTERPOLATION_BLUR] * 3)[0]
    fixed_shapes = kernels.smooth(described(fixed), [INTERPOLATION_BLUR] * 3)
    # A descriptor has directions, so the moving image's is taken along the fixed one's axes.
    moving_shapes = described(level.warp(linear, kernels.no_field(level.grid.shape)))

    def force(field: Tensor, weight: Tensor) -> Tensor:
        weight = weight * (weight > _WELL_INSIDE)
        total = kernels.force(fixed_shapes, kernels.sample(moving_shapes, field), WINDOW, field, stiffness, weight)
        if "mi" in parts:
            warped = kernels.warp(level.moving, field, matrix)
            change = JointHistogram(fixed, warped, weight, kernels).better_intensities()
            total += kernels.gradient(warped, change.mul_(weight).mul_(information))
        return total

    return force
