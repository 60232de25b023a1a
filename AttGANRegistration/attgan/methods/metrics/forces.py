"""What pulls on a field during refinement, for each metric."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import taps
from attgan.kernels.reference import IDENTITY, VARIANCE_FLOOR, ForceTerms
from attgan.kernels.taps import WINDOW
from attgan.methods.metrics import mind
from attgan.methods.metrics.mutual_information import JointHistogram
from attgan.methods.pyramid import INTERPOLATION_BLUR, Level

Force = Callable[[Tensor], Tensor]
"""From the field."""

ANY_CONTRAST = "ncc+mi+mind"
MOST_STIFFNESS = 0.5  # as far as the setting goes
_AGAINST_CRUSHING = 0.5  # these metrics would crush an organ that one image lacks
_WELL_INSIDE = 0.9  # nearer to a cut, the descriptors are those of the cut, and would drag it
_STIFFER = 2  # without correlation; each contrast shows edges that the other lacks
_INFORMATION = 25  # makes it about as strong as the other metrics
# On a coarse level, information rewards whatever lies on top of each other, such as a ventricle on white matter.
_COARSE, _COARSE_INFORMATION = 200_000, 8
# Beside the others, correlation pulls by clear edges only.
_CLEAR_EDGES = VARIANCE_FLOOR / 0.12**2
_WIDE_WINDOW = taps.box(9)  # steadier in noise; but on a coarse level, an outline would rule most of the image


def correlation_force(
    level: Level, linear: np.ndarray, weight: Tensor, stiffness: float, fixed: Tensor, moving: Tensor
) -> Force:
    """The stacks hold the level's images, and then any maps that pull by their difference."""
    kernels = level.kernels
    matrix = level.grid.index_to_index(level.moving_grid, linear)
    fixed = kernels.smooth(fixed, [INTERPOLATION_BLUR] * 3)
    terms = ForceTerms(WINDOW, stiffness)

    def force(field: Tensor) -> Tensor:
        return kernels.force(fixed, kernels.sample(moving, field, matrix), field, weight, terms, None)

    return force


def summed_force(level: Level, linear: np.ndarray, weight: Tensor, stiffness: float, metric: str) -> Force:
    """Of any of correlation, mutual information and MIND."""
    kernels = level.kernels
    parts = metric.split("+")
    matrix = level.grid.index_to_index(level.moving_grid, linear)
    information = _INFORMATION
    fine = level.fixed.numel() >= _COARSE
    window = _WIDE_WINDOW if fine else WINDOW
    if "ncc" not in parts and fine:
        stiffness = min(_STIFFER * stiffness, MOST_STIFFNESS)
    elif parts == ["mi", "mind"]:
        information = _COARSE_INFORMATION

    fixed = kernels.smooth(level.fixed[None], [INTERPOLATION_BLUR] * 3)
    moving = [(level.moving[None], matrix)]
    if "mind" in parts:
        fixed = torch.cat([fixed, kernels.smooth(mind.describe(fixed[0]), [INTERPOLATION_BLUR] * 3)])
        # A descriptor has directions, so the moving image's is taken along the fixed one's axes.
        descriptors = mind.describe(level.warp(linear, kernels.no_field(level.grid.shape)))
        moving.append((kernels.for_sampling(descriptors), IDENTITY))
    weight = weight * (weight > _WELL_INSIDE)
    terms = ForceTerms(window if "ncc" in parts else None, stiffness, _CLEAR_EDGES, _AGAINST_CRUSHING)

    def force(field: Tensor) -> Tensor:
        warped = kernels.sample_together([(stack, field, placing) for stack, placing in moving])
        informed = None
        if "mi" in parts:
            informed = JointHistogram(fixed[0], warped[0], weight, kernels).better_intensities(information)
        return kernels.force(fixed, warped, field, weight, terms, informed)

    return force
