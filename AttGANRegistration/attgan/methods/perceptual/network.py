"""The perceptual network: a light U-Net that tells tissues and deep nuclei apart in a head of any contrast, at 2 mm."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from attgan.methods.layers import LEAK, convolution, cropped, enlarged, mixed_precision, padded
from attgan.methods.weights import SHIPPED, fill, read_tensors

SPACING = 2.0  # mm
CLASSES = (
    "outside",
    "ventricles",
    "cortex",
    "white matter",
    "cerebellar cortex",
    "cerebellar white matter",
    "brain stem",
    "ventral diencephalon",
    "thalamus",
    "caudate",
    "putamen",
    "pallidum",
    "hippocampus",
    "amygdala",
)
LAYER = "decoder 1/2"  # of the perceptual loss: its distance falls most with registration, as in the thesis
_WIDTHS = (16, 32, 48, 64)
_PLANES_IN_THE_CACHE = 4


class Perception(nn.Module):
    def __init__(self, dimensions: int = 3, classes: int = len(CLASSES)) -> None:
        super().__init__()
        self.dimensions = dimensions
        steps = list(itertools.pairwise(_WIDTHS))
        self.encoders = nn.ModuleList(
            [self._block(1, _WIDTHS[0])]
            + [self._block(fine, coarse, stride=2) + self._block(coarse, coarse) for fine, coarse in steps]
        )
        self.narrowings = nn.ModuleList(convolution(3, coarse, fine, 1) for fine, coarse in reversed(steps))
        self.decoders = nn.ModuleList(self._block(fine, fine) for fine, _ in reversed(steps))
        self.head = convolution(3, _WIDTHS[0], classes, 1)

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
        return self._output(images, layer).float()

    @torch.no_grad()
    def shares(self, image: Tensor) -> Tensor:
        """Each class's share of each voxel."""
        with mixed_precision(image.device):
            logits = self._output(image[None], "logits")[0]
        shares = torch.empty(logits.shape, device=image.device)
        planes = _PLANES_IN_THE_CACHE if image.device.type == "cpu" else len(image)
        for part, out in zip(logits.split(planes, 1), shares.split(planes, 1), strict=True):
            out.copy_(part.contiguous().float().softmax(0))
        return shares

    def _output(self, images: Tensor, layer: str) -> Tensor:
        return next(output for name, output in self.layers(images) if name == layer)

    def _block(self, inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
        layer = convolution(self.dimensions, inputs, outputs, stride=stride, bias=False)
        return nn.Sequential(layer, nn.BatchNorm3d(outputs), nn.LeakyReLU(LEAK, inplace=True))


def load_perception(dimensions: int, device: torch.device) -> Perception:
    tensors, description = read_tensors(SHIPPED / f"perception-{dimensions}d.safetensors")
    network = Perception(dimensions, len(description["architecture"]["classes"]))
    fill(network, tensors, description)
    for block in (*network.eval().encoders, *network.decoders):  # frozen, so each norm can go into its convolution
        assert isinstance(block, nn.Sequential)
        for at in range(0, len(block), 3):
            layer, norm = block[at], block[at + 1]
            assert isinstance(layer, nn.Conv3d)
            assert isinstance(norm, nn.BatchNorm3d)
            block[at], block[at + 1] = nn.utils.fuse_conv_bn_eval(layer, norm), nn.Identity()
    return network.requires_grad_(False).to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
