"""Two fields joined: each where its edges agree better."""

from __future__ import annotations

import torch

from attgan.geometry import Grid
from attgan.kernels import taps
from attgan.methods.estimate import Estimate
from attgan.methods.metrics.edges import EdgeAgreement

_CLEAR_GAIN = (0.05, 0.15)  # of edge agreement: where the other field begins to count, and where it alone does


def better_of(usual: Estimate, other: Estimate, judge: EdgeAgreement, grid: Grid) -> Estimate | None:
    """On `grid`, the usual field, except in regions where the other clearly matches better. None if there are none."""
    kernels = judge.level.kernels
    gain = judge.by_voxel(other).sub_(judge.by_voxel(usual))
    regional = kernels.smooth(gain[None], [taps.gaussian(2.5)] * 3)
    share = regional.sub_(_CLEAR_GAIN[0]).div_(_CLEAR_GAIN[1] - _CLEAR_GAIN[0]).clamp_(0, 1)
    if not share.max() > 0:
        return None
    # Widened, so that the passage from one field to the other lies outside the organ that moved.
    share = kernels.smooth(share, [taps.gaussian(3)] * 3).mul_(2).clamp_(0, 1)
    share = kernels.resample(share, grid.shape, grid.index_to_index(judge.level.grid))
    return Estimate(usual.linear, torch.lerp(usual.field_on(grid, kernels), other.field_on(grid, kernels), share), grid)
