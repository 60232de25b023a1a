"""The patch discriminator: one logit for each patch, high where the patch looks like a scan that was never warped."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from attgan.methods.layers import LEAK, convolution, per_axis


class Discriminator(nn.Module):
    def __init__(self, dimensions: int = 3, width: int = 16) -> None:
        super().__init__()

        def block(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
            layer = convolution(dimensions, inputs, outputs, stride=stride, bias=False)
            return [layer, nn.BatchNorm3d(outputs, track_running_stats=False), nn.LeakyReLU(LEAK, inplace=True)]

        self.layers = nn.Sequential(
            *block(1, width, stride=2),
            nn.MaxPool3d(per_axis(dimensions, 2), ceil_mode=True),
            *block(width, width),
            nn.MaxPool3d(per_axis(dimensions, 2), ceil_mode=True),
            *block(width, 2 * width),
            convolution(dimensions, 2 * width, 1),
        )

    def forward(self, images: Tensor) -> Tensor:
        """Real and warped images go in as one batch, so that batch norm cannot give away which is which."""
        return self.layers(images[:, None].contiguous(memory_format=torch.channels_last_3d))[:, 0].float()
