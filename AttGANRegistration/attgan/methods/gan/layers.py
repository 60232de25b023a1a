"""What the networks are built from. All take batches [image, channel, n0, n1, n2].

A network of 2 dimensions does not reach along n0, so it treats each slice by itself.
"""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from attgan.methods.gan.convolution import Convolution

LEAK = 0.2


def per_axis(dimensions: int, value: int, across_slices: int = 1) -> tuple[int, int, int]:
    return (value if dimensions == 3 else across_slices, value, value)


def convolution(
    dimensions: int, inputs: int, outputs: int, size: int = 3, stride: int = 1, dilation: int = 1, *, bias: bool = True
) -> nn.Conv3d:
    sizes, strides, dilations = (per_axis(dimensions, value) for value in (size, stride, dilation))
    padding = per_axis(dimensions, dilation * ((size - 1) // 2), 0)
    return Convolution(inputs, outputs, sizes, strides, padding, dilations, bias=bias)


def rectified(*convolutions: nn.Conv3d) -> nn.Sequential:
    """Each convolution, followed by a leaky ReLU."""
    for layer in convolutions:
        nn.init.kaiming_normal_(layer.weight, LEAK)
    return nn.Sequential(*(part for layer in convolutions for part in (layer, nn.LeakyReLU(LEAK, inplace=True))))


def padded(batch: Tensor, dimensions: int, multiple: int) -> Tensor:
    """With zeros at the far ends, so that halving comes out even, and in the layout that convolves fastest."""
    shape = [*batch.shape[2:-dimensions], *(size + -size % multiple for size in batch.shape[-dimensions:])]
    larger = batch.new_zeros(len(batch), *shape, batch.shape[1]).movedim(-1, 1)
    cropped(larger, batch.shape).copy_(batch)
    return larger


def cropped(batch: Tensor, shape: Sequence[int]) -> Tensor:
    return batch[..., : shape[-3], : shape[-2], : shape[-1]]


def enlarged(batch: Tensor, dimensions: int, factor: int = 2) -> Tensor:
    return functional.interpolate(batch, scale_factor=per_axis(dimensions, factor), mode="trilinear")


def as_field(vectors: Tensor) -> Tensor:
    """A stack of three, from one of two that moves nothing across the slices."""
    return vectors if len(vectors) == 3 else torch.cat([torch.zeros_like(vectors[:1]), vectors])


class AttentionGate(nn.Module):
    """Additive attention: coarse context decides how much of each voxel of a skip connection passes, from 0 to 1."""

    def __init__(self, skip_width: int, context_width: int) -> None:
        super().__init__()
        self.skip = nn.Conv3d(skip_width, context_width, 1)
        self.score = nn.Conv3d(context_width, 1, 1)

    def forward(self, skip: Tensor, context: Tensor) -> Tensor:
        return self.score(functional.relu(self.skip(skip) + context)).sigmoid()
