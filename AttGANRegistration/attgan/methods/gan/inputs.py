"""What the generator is shown of a pair in the half-way frame."""

from __future__ import annotations

from typing import NamedTuple

import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.kernels.taps import WINDOW
from attgan.methods.gan.halfway import Halfway, correlation_pull
from attgan.methods.perceptual.features import CLASS_CHANNELS

CHANNELS = 25
FORCES = 3  # of correlation, of the classes and of the tissue maps
# If the images were swapped, the channels would come in this order and with these signs.
SWAPPED = (0, 1, 2, 4, 3, *range(5, CHANNELS))
SIGNS = (-1, -1, -1, 1, 1, 1, 1, 1, 1, *[-1] * 10, 1, -1, -1, -1, 1, 1)
APPEARANCE_CHANNELS = 4 + CLASS_CHANNELS
_BLUR = [taps.gaussian(1.0)] * 3
_FAINT = 0.05  # a force far below this is noise


class Shown(NamedTuple):
    """The first two come in parts, which are batches [image, channel, *shape]."""

    features: list[Tensor]  # `CHANNELS` of the pair, each of about unit size
    appearance: list[Tensor]  # of each side: its detail, and the image with any tissue maps and classes
    forces: list[Tensor]  # those of the features that an update can follow
    kernels: Kernels


@torch.no_grad()
def describe(stacks: Tensor, fields: Halfway, weight: Tensor, *, halfway: bool = True) -> Shown:
    """`stacks` are both sides, as `fields` brings them together. `weight` is 0 where the images do not overlap.

    Unless `halfway`, the fixed image stands still, and so feels no force.
    """
    kernels = fields.kernels
    images = stacks[:, 0].contiguous()
    if halfway:
        match, force = correlation_pull(images[0], images[1], weight, kernels)
    else:
        match, slope = kernels.correlation(images[0], images[1], WINDOW)
        force = kernels.gradient(images[1], slope.mul_(weight))

    detail = images - kernels.smooth(images, [WINDOW] * 3)
    detail *= kernels.smooth(detail.square(), [WINDOW] * 3).add_(1e-3).rsqrt_()
    edges = kernels.gradient(detail[0] + detail[1], weight)
    apart = fields.moving - fields.fixed
    moving_size, fixed_size = (kernels.jacobian(field).clamp_(0.1, 10) for field in (fields.moving, fields.fixed))
    force = kernels.direction(kernels.smooth(force, _BLUR), _FAINT)[0]
    by_classes, by_maps = (_pull_of(part, weight, kernels) for part in (stacks[:, 3:], stacks[:, 1:3]))
    features = [
        force,
        images,
        match[None],
        edges,
        edges * (detail[0] - detail[1]),
        apart.sub_(kernels.smooth(apart, _BLUR)).mul_(5),
        moving_size.div_(fixed_size).log_()[None],
        *by_classes,
        *by_maps,
        kernels.smooth((detail[0] * detail[1])[None], [WINDOW] * 3),  # negative where a contrast is reversed
    ]
    return Shown(
        [part[None] for part in features], [detail[:, None], stacks], [force, by_classes[0], by_maps[0]], kernels
    )


def _pull_of(stacks: Tensor, weight: Tensor, kernels: Kernels) -> tuple[Tensor, Tensor]:
    """Its direction and its log strength. Without any such channels, both are 0."""
    if not stacks.shape[1]:
        return kernels.no_field(weight.shape), kernels.no_field(weight.shape)[:1]
    return kernels.direction(kernels.smooth(kernels.difference_pull(stacks[0], stacks[1], weight), _BLUR), _FAINT)
