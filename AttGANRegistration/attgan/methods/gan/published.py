"""The published generator: an attention U-Net that turns the stacked pair into the whole field in one pass."""

from __future__ import annotations

import torch
from torch import Tensor, nn

from attgan.methods.layers import AttentionGate, as_field, convolution, cropped, enlarged, padded, rectified

_WIDTHS = (16, 32, 32, 32)  # at 1/2, 1/4, 1/8 and 1/16 of the size; the thesis leaves them open
_FINEST_WIDTH = 8


class UNet(nn.Module):
    def __init__(self, dimensions: int = 3, *, gated: bool = True) -> None:
        super().__init__()
        self.dimensions = dimensions
        skips = (2, *_WIDTHS[:-1])
        widths = (_FINEST_WIDTH, *_WIDTHS[:-1])
        # A dilation of 2 at a stride of 2 would read only every other voxel along each axis.
        self.encoders = nn.ModuleList(
            rectified(convolution(dimensions, inputs, outputs, stride=2, dilation=3))
            for inputs, outputs in zip(skips, _WIDTHS, strict=True)
        )
        self.gates = nn.ModuleList(AttentionGate(*sizes) for sizes in zip(skips, _WIDTHS, strict=True) if gated)
        self.decoders = nn.ModuleList(
            rectified(convolution(dimensions, skip + below, width))
            for skip, below, width in zip(skips, _WIDTHS, widths, strict=True)
        )
        self.refiners = rectified(*(convolution(dimensions, _FINEST_WIDTH, _FINEST_WIDTH) for _ in range(2)))
        self.head = convolution(dimensions, _FINEST_WIDTH, dimensions)
        for parameter in self.head.parameters():  # an untrained generator moves nothing
            nn.init.zeros_(parameter)

    def forward(self, images: Tensor) -> tuple[Tensor, list[Tensor]]:
        """From the fixed and the moving image, stacked, to the field; and each gate's map, from fine to coarse."""
        skips = [padded(images[None], self.dimensions, 2 ** len(self.encoders))]
        for encoder in self.encoders:
            skips.append(encoder(skips[-1]))
        batch = skips.pop()
        attention = list[Tensor]()
        for depth, skip in reversed(list(enumerate(skips))):
            context = enlarged(batch, self.dimensions)
            if self.gates:
                attention.insert(0, self.gates[depth](skip, context))
            batch = self.decoders[depth](torch.cat([skip * attention[0] if self.gates else skip, context], 1))
        return as_field(cropped(self.head(self.refiners(batch)), images.shape)[0].float()), attention
