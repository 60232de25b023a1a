"""The attention-gated U-Net that proposes one update of the field. The same weights serve every scale."""

from __future__ import annotations

import torch
from torch import Tensor, nn
from torch.nn import functional

from attgan.methods.gan.features import CHANNELS, FORCE

_LEAK = 0.2


class AttentionGate(nn.Module):
    """Additive attention: coarse context decides how much of each voxel of a skip connection passes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.skip = nn.Conv3d(width, width, 1)
        self.score = nn.Conv3d(width, 1, 1)

    def forward(self, skip: Tensor, context: Tensor) -> Tensor:
        return skip * self.score(functional.relu(self.skip(skip) + context)).sigmoid()


class Generator(nn.Module):
    def __init__(self, width: int = 16) -> None:
        super().__init__()
        self.width = width
        self.fine = _layers(nn.Conv3d(CHANNELS, width, 2, stride=2), nn.Conv3d(width, width, 3, padding=1))
        self.coarse = _layers(
            nn.Conv3d(width, 2 * width, 2, stride=2),
            nn.Conv3d(2 * width, 2 * width, 3, padding=1),
            nn.Conv3d(2 * width, 2 * width, 3, padding=2, dilation=2),
            nn.Conv3d(2 * width, width, 1),
        )
        self.gate = AttentionGate(width)
        self.merge = _layers(nn.Conv3d(2 * width, width, 1), nn.Conv3d(width, width, 3, padding=1))
        self.head = nn.Conv3d(width, 4, 3, padding=1)
        for parameter in self.head.parameters():  # an untrained generator moves nothing
            nn.init.zeros_(parameter)

    def forward(self, features: Tensor) -> Tensor:
        """From a stack of features to an update, in voxels, on the same grid.

        The U-Net works at half resolution. Detail comes from its fourth output, a gain on the full-resolution force.
        """
        shape = features.shape[1:]
        padding = [amount for size in reversed(shape) for amount in (0, -size % 4)]
        skip = self.fine(functional.pad(features[None], padding).contiguous(memory_format=torch.channels_last_3d))
        context = _double(self.coarse(skip))
        merged = self.merge(torch.cat([self.gate(skip, context), context], 1))
        output = _double(self.head(merged).float())[0, :, : shape[0], : shape[1], : shape[2]]
        return output[:3] + output[3] * features[FORCE]


def _layers(*convolutions: nn.Conv3d) -> nn.Sequential:
    for convolution in convolutions:
        nn.init.kaiming_normal_(convolution.weight, _LEAK)
    return nn.Sequential(*(part for layer in convolutions for part in (layer, nn.LeakyReLU(_LEAK, inplace=True))))


def _double(batch: Tensor) -> Tensor:
    return functional.interpolate(batch, scale_factor=2, mode="trilinear")
