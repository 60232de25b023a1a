"""The losses. A field's gradient is the one for a small update composed before it, as the generator's updates are.

That is what refinement follows too, and it lets the fast kernels, which carry no gradients, serve in training.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels import Kernels
from attgan.methods.pair import WINDOW

_REAL_LABEL = 0.9
_KEEP_LABEL = 0.9


class _Warp(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, field: Tensor, warped: Tensor, kernels: Kernels) -> Tensor:
        context.kernels, context.warped = kernels, warped
        return warped.clone()

    @staticmethod
    def backward(context: Any, *slopes: Tensor) -> tuple[Tensor, None, None]:
        return context.kernels.gradient(context.warped, slopes[0]), None, None


def tie_to_field(warped: Tensor, field: Tensor, kernels: Kernels) -> Tensor:
    """The image that `field` warped, made differentiable by that field."""
    return _Warp.apply(field, warped, kernels)


def _with_gradient(value: Tensor, variable: Tensor, gradient: Tensor) -> Tensor:
    """A loss whose value and gradient were both worked out by hand."""
    linear = torch.dot(variable.flatten(), gradient.flatten())
    return value + (linear - linear.detach())


def correlation_loss(fixed: Tensor, warped: Tensor, kernels: Kernels) -> Tensor:
    match, slope = kernels.correlation(fixed, warped.detach(), WINDOW)
    return _with_gradient(-match.mean(), warped, slope.div_(-match.numel()))


def smoothness_loss(field: Tensor) -> Tensor:
    """The squared differences between neighbours, summed over the axes and components, per voxel."""
    plain, total, gradient = field.detach(), field.new_zeros(()), torch.zeros_like(field)
    for axis in (1, 2, 3):
        steps = plain.diff(dim=axis)
        total += torch.dot(steps.flatten(), steps.flatten())
        gradient.narrow(axis, 1, steps.shape[axis]).add_(steps)
        gradient.narrow(axis, 0, steps.shape[axis]).sub_(steps)
    return _with_gradient(total / field[0].numel(), field, gradient.mul_(2 / field[0].numel()))


def volume_loss(field: Tensor, kernels: Kernels) -> Tensor:
    """The mean squared log Jacobian. Its gradient evens out the log Jacobian, as a pressure would."""
    size = kernels.jacobian(field.detach()).clamp_(min=0.05).log_()
    return _with_gradient(size.square().mean(), field, kernels.gradient(size, torch.full_like(size, -2 / size.numel())))


def discriminator_loss(logits: Tensor, random: np.random.Generator) -> Tensor:
    """The first image is real and the rest are warped. Real labels are soft, and now and then a label is flipped."""
    real = (np.arange(len(logits)) == 0) == (random.random(len(logits)) < _KEEP_LABEL)
    labels = logits.new_tensor((real * _REAL_LABEL).tolist())
    return functional.binary_cross_entropy_with_logits(logits, labels[:, None, None, None].expand_as(logits))


def adversarial_loss(logits: Tensor) -> Tensor:
    """Low when the warped images, all but the first, pass as real."""
    return functional.softplus(-logits[1:]).mean()
