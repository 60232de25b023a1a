"""Evens out a smooth gain between the scans: an MR bias field, or a cone beam's cupping.

Local correlation ignores a gain, but not its slope, which it takes for a small shift.
"""

from __future__ import annotations

import torch
from torch import Tensor

from attgan.methods.symmetric.knots import Knots

_SIGMAS = (2, 1, 1)  # a blur falls short where the anatomy ends, so it is repeated on what is left


def even_shading(fixed: Tensor, moving: Tensor, weight: Tensor, knots: Knots, sigma: float) -> None:
    """In place; each image takes half of the correction. `sigma` is in knots."""
    shared = torch.minimum(fixed, moving).mul_(weight)
    fixed_sums, moving_sums = knots.gather(shared * fixed), knots.gather(shared.mul_(moving))
    gain = torch.ones_like(fixed_sums)
    for times in _SIGMAS:
        darker, brighter = knots.blur(times * sigma, fixed_sums * gain, moving_sums / gain) + 1e-8
        gain *= (brighter / darker).sqrt_()
    gain = knots.spread(gain[None])[0]
    fixed.mul_(gain)
    moving.div_(gain)
