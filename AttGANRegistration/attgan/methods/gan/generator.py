"""The default generator: an attention-gated U-Net that proposes one update of the field, at any scale."""

from __future__ import annotations

from functools import partial

import torch
from torch import Tensor, nn

from attgan.methods.gan.features import CHANNELS, FORCE, PERCEIVED_FORCE
from attgan.methods.gan.layers import AttentionGate, convolution, cropped, enlarged, padded, rectified

_WIDTH = 16


class Generator(nn.Module):
    def __init__(self, *, gated: bool = True) -> None:
        super().__init__()
        layer, wide = partial(convolution, 3), 2 * _WIDTH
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
