"""The losses. Their gradients by a generator's update are worked out by hand, as refinement's are.

That lets the fast kernels, which carry no gradients, serve in training.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels import Kernels, taps
from attgan.kernels.taps import WINDOW
from attgan.transforms.jacobian import LEAST_JACOBIAN

_BLUR = [taps.gaussian(1.0)] * 3
_REAL_LABEL = 0.9
_KEEP_LABEL = 0.9


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, warped: Tensor, update: Tensor, kernels: Kernels) -> Tensor:
        context.kernels = kernels
        context.warped = warped.detach()
        return warped.clone()

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, Tensor, None]:
        return slopes[0], context.kernels.gradient(context.warped, slopes[0]), None


def tie_to_update(warped: Tensor, update: Tensor, kernels: Kernels) -> Tensor:
    """The warped image, made differentiable by the last update of the field that warped it."""
    return _Warp.apply(warped, update, kernels)


def with_gradient(value: Tensor, variable: Tensor, gradient: Tensor) -> Tensor:
    """A loss whose value and gradient were both worked out by hand."""
    linear = torch.dot(variable.flatten(), gradient.flatten())
    return value + (linear - linear.detach())


def correlation_loss(fixed: Tensor, warped: Tensor, kernels: Kernels) -> Tensor:
    match, slope = kernels.correlation(fixed, warped.detach(), WINDOW)
    return with_gradient(-match.mean(), warped, slope.div_(-match.numel()))


def bending_loss(field: Tensor, update: Tensor, kernels: Kernels, *, composed: bool = True) -> Tensor:
    """The squared difference between the field and its blur, per voxel. Even stretching costs nothing.

    The update was composed with the field before it, or else it is the whole field.
    """
    rough = field - kernels.smooth(field, _BLUR)
    slope = (rough - kernels.smooth(rough, _BLUR)).mul_(2 / field[0].numel())
    gradient = kernels.by_update(field, slope) if composed else slope
    return with_gradient(rough.square_().sum() / field[0].numel(), update, gradient)


def volume_loss(field: Tensor, update: Tensor, kernels: Kernels) -> Tensor:
    """The mean squared log Jacobian. Its gradient evens out the log Jacobian, as a pressure would."""
    size = kernels.jacobian(field).clamp_(min=LEAST_JACOBIAN).log_()
    gradient = kernels.gradient(size, torch.full_like(size, -2 / size.numel()))
    return with_gradient(size.square().mean(), update, gradient)


def discriminator_loss(logits: Tensor, random: np.random.Generator) -> Tensor:
    """The first image is real and the rest are warped. Real labels are soft, and now and then a label is flipped."""
    real = (np.arange(len(logits)) == 0) == (random.random(len(logits)) < _KEEP_LABEL)
    labels = logits.new_tensor((real * _REAL_LABEL).tolist())
    return functional.binary_cross_entropy_with_logits(logits, labels[:, None, None, None].expand_as(logits))


def adversarial_loss(logits: Tensor) -> Tensor:
    """Low when the warped images, all but the first, pass as real."""
    return functional.softplus(-logits[1:]).mean()
