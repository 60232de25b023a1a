"""The patch discriminator: one logit for each patch, high where the patch looks like a scan that was never warped."""

from __future__ import annotations

import torch
from torch import Tensor, nn


class Discriminator(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            *_block(1, width, stride=2),
            nn.MaxPool3d(2, ceil_mode=True),
            *_block(width, width),
            nn.MaxPool3d(2, ceil_mode=True),
            *_block(width, 2 * width),
            nn.Conv3d(2 * width, 1, 3, padding=1),
        )

    def forward(self, images: Tensor) -> Tensor:
        """Real and warped images go in as one batch, so that batch norm cannot give away which is which."""
        return self.layers(images[:, None].contiguous(memory_format=torch.channels_last_3d))[:, 0].float()


def _block(inputs: int, outputs: int, stride: int = 1) -> list[nn.Module]:
    convolution = nn.Conv3d(inputs, outputs, 3, stride, padding=1, bias=False)
    return [convolution, nn.BatchNorm3d(outputs, track_running_stats=False), nn.LeakyReLU(0.2, inplace=True)]
