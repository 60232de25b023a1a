"""Two fields joined: each where it matches better."""

from __future__ import annotations

import torch

from attgan.kernels import taps
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Level

_CLEAR_GAIN = (0.05, 0.15)  # of local correlation: where the other field begins to count, and where it alone does


def better_of(usual: Estimate, other: Estimate, level: Level, metric: str) -> Estimate | None:
    """The usual field, except in regions where the other clearly matches better. None if there are none."""
    kernels, linear = level.kernels, usual.linear
    first, second = (estimate.field_on(level.grid, kernels) for estimate in (usual, other))
    gain = level.local_match(linear, second, metric).sub_(level.local_match(linear, first, metric))
    gain *= level.overlap(linear, first) * level.overlap(linear, second)
    regional = kernels.smooth(gain[None], [taps.gaussian(2.5)] * 3)
    share = regional.sub_(_CLEAR_GAIN[0]).div_(_CLEAR_GAIN[1] - _CLEAR_GAIN[0]).clamp_(0, 1)
    if not share.max() > 0:
        return None
    # Widened, so that the passage from one field to the other lies outside the organ that moved.
    share = kernels.smooth(share, [taps.gaussian(3)] * 3).mul_(2).clamp_(0, 1)
    return Estimate(linear, torch.lerp(first, second, share), level.grid)
