"""A 3D convolution that stays on torch's fast CPU path.

Torch hands a small single image to a plain routine that is about five times slower, and a batch to oneDNN.
"""

from __future__ import annotations

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

_SLOW_UP_TO = 20_480  # channels times n0 times n1, in torch's `use_mkldnn`


class Convolution(nn.Conv3d):
    def forward(self, batch: Tensor) -> Tensor:
        if batch.device.type != "cpu" or max(self.kernel_size) == 1:
            return super().forward(batch)
        if self.kernel_size[0] == 1:
            return self._slice_by_slice(batch)
        small = len(batch) == 1 and math.prod(batch.shape[1:4]) <= _SLOW_UP_TO
        return self._in_halves(batch) if small else super().forward(batch)

    def _slice_by_slice(self, batch: Tensor) -> Tensor:
        slices, padding = batch.transpose(1, 2).flatten(0, 1), tuple(map(int, self.padding[1:]))
        output = functional.conv2d(slices, self.weight[:, :, 0], self.bias, self.stride[1:], padding, self.dilation[1:])
        return output.unflatten(0, (len(batch), -1)).transpose(1, 2)

    def _in_halves(self, image: Tensor) -> Tensor:
        """Two overlapping halves make a batch."""
        (before, *padding), stride = map(int, self.padding), self.stride[0]
        reach = self.dilation[0] * (self.kernel_size[0] - 1) + 1
        depth = (image.shape[2] + 2 * before - reach) // stride + 1
        second = math.ceil(depth / 2) * stride
        length = second - stride + reach
        whole = functional.pad(image, (0, 0, 0, 0, before, second + length - before - image.shape[2]))
        halves = torch.cat([whole[:, :, :length], whole[:, :, second:]]).contiguous(
            memory_format=torch.channels_last_3d
        )
        output = functional.conv3d(halves, self.weight, self.bias, self.stride, (0, *padding), self.dilation)
        return output.movedim(1, -1).flatten(0, 1)[None, :depth].movedim(-1, 1)
