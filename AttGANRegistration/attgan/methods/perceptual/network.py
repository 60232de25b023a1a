"""The perceptual network: a light U-Net that tells coarse tissue classes apart in a T1 head at 2 mm."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor, nn
from torch.nn import functional

from attgan.methods.layers import LEAK, convolution, cropped, enlarged, padded
from attgan.methods.weights import SHIPPED, fill, read_tensors

SPACING = 2.0  # mm
CLASSES = ("outside", "ventricles", "cortex", "white matter", "deep grey matter", "cerebellar cortex", "brain stem")
LAYER = "decoder 1/2"  # of the perceptual loss: its distance falls most with registration, as in the thesis
SUMMARY_CHANNELS = 4
_WIDTHS = (16, 32, 48, 64)


class Perception(nn.Module):
    def __init__(self, dimensions: int = 3) -> None:
        super().__init__()
        self.dimensions = dimensions
        steps = list(itertools.pairwise(_WIDTHS))
        self.encoders = nn.ModuleList(
            [self._block(1, _WIDTHS[0])]
            + [self._block(fine, coarse, stride=2) + self._block(coarse, coarse) for fine, coarse in steps]
        )
        self.narrowings = nn.ModuleList(nn.Conv3d(coarse, fine, 1) for fine, coarse in reversed(steps))
        self.decoders = nn.ModuleList(self._block(fine, fine) for fine, _ in reversed(steps))
        self.head = nn.Conv3d(_WIDTHS[0], len(CLASSES), 1)
        self.summary = nn.Conv3d(_WIDTHS[1], SUMMARY_CHANNELS, 1)  # the principal components of `LAYER`

    def layers(self, images: Tensor) -> Iterator[tuple[str, Tensor]]:
        """Each block's name and output, for images [image, n0, n1, n2]. A block runs only when it is asked for."""
        batch = padded(images[:, None], self.dimensions, 2 ** len(self.decoders))
        skips = list[Tensor]()
        for encoder in self.encoders:
            batch = encoder(batch)
            yield f"encoder 1/{2 ** len(skips)}", batch
            skips.append(batch)
        skips.pop()
        for narrowing, decoder in zip(self.narrowings, self.decoders, strict=True):
            batch = decoder(enlarged(narrowing(batch), self.dimensions).add_(skips.pop()))
            yield f"decoder 1/{2 ** len(skips)}", batch
        yield "logits", cropped(self.head(batch), images.shape)

    def forward(self, images: Tensor, layer: str = "logits") -> Tensor:
        return next(output for name, output in self.layers(images) if name == layer).float()

    @torch.no_grad()
    def describe(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Each class's share of a voxel; and the features, at half the resolution: those shares and the summary."""
        kept = {name: output for name, output in self.layers(image[None]) if name in (LAYER, "logits")}
        shares = kept["logits"].float().contiguous().softmax(1)
        halved = functional.avg_pool3d(shares, 2, ceil_mode=True)
        return shares[0], torch.cat([halved, cropped(self.summary(kept[LAYER]), halved.shape)], 1)[0].contiguous()

    def _block(self, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
        layer = convolution(self.dimensions, inputs, outputs, stride=stride, bias=False)
        return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.LeakyReLU(LEAK, inplace=True))


def load_perception(dimensions: int, device: torch.device) -> Perception:
    network = Perception(dimensions)
    fill(network, *read_tensors(SHIPPED / f"perception-{dimensions}d.safetensors"))
    return network.requires_grad_(False).eval().to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
