"""The default generator: an attention-gated U-Net that proposes one update of the field, and the features it sees."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor, nn

from attgan.kernels import Kernels, taps
from attgan.methods.layers import AttentionGate, convolution, cropped, enlarged, padded, rectified
from attgan.methods.pyramid import WINDOW

CHANNELS = 20
FORCE = slice(0, 3)
PERCEIVED_FORCE = slice(16, 19)
_BLUR = [taps.gaussian(1.0)] * 3

_WIDTH = 16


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


class Generator(nn.Module):
    def __init__(self, *, gated: bool = True) -> None:
        super().__init__()
        layer = partial(convolution, 3)
        wide = 2 * _WIDTH
        self.fine = rectified(layer(CHANNELS, _WIDTH, 2, stride=2), layer(_WIDTH, _WIDTH))
        self.coarse = rectified(
            layer(_WIDTH, wide, 2, stride=2), layer(wide, wide), layer(wide, wide, dilation=2), layer(wide, _WIDTH, 1)
        )
        self.gate = AttentionGate(_WIDTH, _WIDTH) if gated else None
        self.merge = rectified(layer(wide, _WIDTH, 1), layer(_WIDTH, _WIDTH))
        self.head = layer(_WIDTH, 5)
        for parameter in self.head.parameters():  # an untrained generator moves nothing
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor | None]:
        """From a stack of features to an update, in voxels, on the same grid; and the gate's map, at half its size.

        The U-Net works at half resolution. Detail comes from its last two outputs, gains on the full-resolution forces.
        """
        skip = self.fine(padded(features[None], 3, 4))
        context = enlarged(self.coarse(skip), 3)
        attention = self.gate(skip, context) if self.gate else None
        merged = self.merge(torch.cat([skip if attention is None else skip * attention, context], 1))
        output = cropped(enlarged(self.head(merged).float(), 3), features.shape)[0]
        return output[:3] + output[3] * features[FORCE] + output[4] * features[PERCEIVED_FORCE], attention
