"""What the generator sees: the pair as warped so far, where it disagrees, and how strained the field is already."""

from __future__ import annotations

import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.methods.pair import WINDOW

CHANNELS = 16
FORCE = slice(0, 3)
_BLUR = [taps.gaussian(1.0)] * 3


@torch.no_grad()
def describe(kernels: Kernels, fixed: Tensor, warped: Tensor, field: Tensor, weight: Tensor) -> Tensor:
    """A stack of `CHANNELS` features, each of about unit size. `weight` is 0 where the images do not overlap."""
    match, slope = kernels.correlation(fixed, warped, WINDOW)
    force = kernels.smooth(kernels.gradient(warped, slope.mul_(weight)), _BLUR)
    force *= force.square().sum(0).add_(0.05**2).rsqrt_()

    images = torch.stack([fixed, warped])
    detail = images - kernels.smooth(images, [WINDOW] * 3)
    detail *= kernels.smooth(detail.square(), [WINDOW] * 3).add_(1e-3).rsqrt_()
    edges = kernels.gradient(detail[0] + detail[1], weight)
    flow = edges * (detail[0] - detail[1])

    roughness = (field - kernels.smooth(field, _BLUR)).mul_(5)
    size = kernels.jacobian(field).clamp_(0.1, 10).log_()
    return torch.cat([force, images, match[None], edges, flow, roughness, size[None]])
