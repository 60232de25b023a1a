"""What the generator sees: the pair as warped so far, where it disagrees, and how strained the field is already."""

from __future__ import annotations

import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.methods.pair import WINDOW

CHANNELS = 20
FORCE, PERCEIVED_FORCE = slice(0, 3), slice(16, 19)
_BLUR = [taps.gaussian(1.0)] * 3


@torch.no_grad()
def describe(
    kernels: Kernels, fixed: Tensor, warped: Tensor, field: Tensor, weight: Tensor, pull: Tensor | None = None
) -> Tensor:
    """A stack of `CHANNELS` features, each of about unit size.

    `weight` is 0 where the images do not overlap. `pull` is the force of the perceptual features, if there are any.
    """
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

    perceived = field.new_zeros(4, *fixed.shape)
    if pull is not None:
        pull = kernels.smooth(pull, _BLUR)
        strength = pull.square().sum(0).add_(0.05**2).sqrt_()
        perceived = torch.cat([pull / strength, strength.div(0.05).log_()[None]])
    return torch.cat([force, images, match[None], edges, flow, roughness, size[None], perceived])
