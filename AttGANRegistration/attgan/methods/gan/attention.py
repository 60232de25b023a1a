"""Attention over shifts: each place compares both images' features, from one encoder, at every shift near it."""

from __future__ import annotations

import itertools
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from attgan.kernels import Kernels
from attgan.kernels.stencils import framed, shifted
from attgan.methods.gan.inputs import APPEARANCE_CHANNELS, Shown
from attgan.methods.layers import LEAK, convolution, for_layers

SHIFTS = tuple(itertools.product((-1, 0, 1), repeat=3))  # read backwards, each turns into its opposite
NO_SHIFT = SHIFTS.index((0, 0, 0))
_WIDTH, _FEATURES = 16, 8
_REACH = (1, 1, 1)
_MINUS_MEAN = [(-1 / 3,) * 3] * 3  # over 3 x 3 x 3 places


class Attended(NamedTuple):
    """All at half the resolution."""

    scores: Tensor  # [shift, *shape]; their softmax is the attention
    shift: Tensor  # the mean shift under the attention
    in_place: Tensor  # the attention on no shift
    context: Tensor  # for the U-Net: a batch with each order of the images


class ShiftAttention(nn.Module):
    shifts: Tensor

    def __init__(self, context_width: int) -> None:
        super().__init__()
        self.patches = nn.Conv3d(APPEARANCE_CHANNELS, _WIDTH, 2, 2)
        self.features = convolution(3, _WIDTH, _FEATURES)
        self.context = nn.Conv3d(len(SHIFTS) + 2 * _FEATURES, context_width, 1, bias=False)
        nn.init.zeros_(self.context.weight)
        self.register_buffer("shifts", torch.tensor(SHIFTS).T.float(), persistent=False)

    def forward(self, shown: Shown) -> Attended:
        """Channels that an anatomy lacks count as zeros."""
        weight = self.patches.weight[:, : sum(part.shape[1] for part in shown.appearance)]
        assert self.patches.bias is not None
        encoded = functional.leaky_relu_(
            for_layers(shown.kernels).patches(shown.appearance, weight[None], self.patches.bias[None]), LEAK
        )
        features = self.features(encoded).float().contiguous()
        scores = shift_scores(features, shown.kernels)
        attention = scores.softmax(0)
        with torch.autocast(attention.device.type, enabled=False):  # for so few outputs, bfloat16 is slower
            shift = torch.tensordot(self.shifts, attention, 1)
        by_shift, own, other = self.context.weight.flatten(1).split([len(SHIFTS), _FEATURES, _FEATURES], 1)
        by_shift = 4 * by_shift  # the attention's values are small
        orders = torch.stack([torch.cat([by_shift, own, other], 1), torch.cat([by_shift.flip(1), other, own], 1)])
        context = torch.tensordot(torch.cat([attention, *features]), orders, ([0], [2]))
        return Attended(scores, shift, attention[NO_SHIFT].detach().clone(), context.movedim((-2, -1), (0, 1)))


def shift_scores(features: Tensor, kernels: Kernels) -> Tensor:
    """From [side, channel, *shape], how alike the two sides are about each place, at each of the `SHIFTS`."""
    return for_layers(kernels).smooth(_Distances.apply(features, kernels), _MINUS_MEAN)


class _Distances(torch.autograd.Function):
    """Half of a shift is the one image's and half the other's, so swapping them only reverses the list.

    Autograd would keep every difference, and fill a stack for each.
    """

    @staticmethod
    def forward(context: torch.autograd.function.FunctionCtx, features: Tensor, kernels: Kernels) -> Tensor:
        context.save_for_backward(features)
        first, second = features
        there, back = kernels.shift_distances(first, second, _REACH), kernels.shift_distances(second, first, _REACH)
        return there.index_add_(0, torch.arange(len(back) - 1, -1, -1, device=back.device), back)  # a flip would copy

    @staticmethod
    def backward(context: torch.autograd.function.BackwardCFunction, *slopes: Tensor) -> tuple[Tensor, None]:
        (features,) = context.saved_tensors
        others = shifted(features.flip(0).flatten(0, 1), _REACH).unflatten(0, (2, -1))
        own = torch.zeros_like(features)
        theirs = framed(own, _REACH)
        a, b, c = features.shape[2:]
        for (i, j, k), *of_sides in zip(
            itertools.product(range(3), repeat=3), slopes[0], slopes[0].flip(0), strict=True
        ):
            part = (features - others[:, :, i, j, k]).mul_(torch.stack(of_sides)[:, None])
            own += part
            theirs[..., i : i + a, j : j + b, k : k + c] -= part
        return own.add_(theirs[..., 1:-1, 1:-1, 1:-1].flip(0)).mul_(2), None
