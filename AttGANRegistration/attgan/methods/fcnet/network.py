"""The network: a latent vector for each image, and eight fully connected layers that all of them share."""

from __future__ import annotations

import math

import torch
from torch import Tensor
from torch.nn import functional

LATENT_SIZE, LAYERS = 25, 8


class Network:
    """Latents and weights are fitted together, as one vector with an Adam of its own.

    `torch.optim` takes a second to import, which is as long as fitting a pair does.
    """

    def __init__(self, latents: Tensor, width: int, outputs: int, device: torch.device, *, starts_still: bool) -> None:
        random, sizes = torch.Generator().manual_seed(0), [LATENT_SIZE, *[width] * (LAYERS - 1), outputs]
        weights = [_orthogonal(sizes[layer], sizes[layer + 1], random) for layer in range(LAYERS - 1)]
        last = torch.zeros(outputs, width) if starts_still else torch.randn(outputs, width, generator=random) / width
        parts = [latents, *weights, last, *(torch.zeros(size) for size in sizes[1:])]
        self._shapes = [part.shape for part in parts]
        self._values = torch.cat([part.flatten() for part in parts]).to(device).requires_grad_()
        self._moments, self._steps = torch.zeros(2, len(self._values), device=device), 0
        self._parts = self._split()

    def features(self) -> Tensor:
        """What the first seven layers make of each latent."""
        values, weights, biases = self._parts[0], self._parts[1:LAYERS], self._parts[LAYERS + 1 : -1]
        for weight, bias in zip(weights, biases, strict=True):
            values = functional.elu(functional.linear(values, weight, bias))
        return values

    def output(self, features: Tensor, *, with_bias: bool = True) -> Tensor:
        return functional.linear(features, self._parts[LAYERS], self._parts[-1] if with_bias else None)

    def mean_square_weight(self) -> Tensor:
        weights = self._parts[1 : LAYERS + 1]
        return torch.stack([weight.square().sum() for weight in weights]).sum() / sum(map(Tensor.numel, weights))

    def descend(self, loss: Tensor, rate: float, decays: tuple[float, float], inner_share: float = 1) -> None:
        """One step of Adam. The latents and the first seven layers take only `inner_share` of it."""
        (slope,), (first, second) = torch.autograd.grad(loss, self._values), decays
        self._steps += 1
        with torch.no_grad():
            self._moments[0].lerp_(slope, 1 - first)
            self._moments[1].lerp_(slope.square_(), 1 - second)
            size = torch.sqrt(self._moments[1], out=slope).div_(math.sqrt(1 - second**self._steps)).add_(1e-8)
            size[: sum(map(math.prod, self._shapes[:LAYERS]))] /= inner_share
            self._values.addcdiv_(self._moments[0], size, value=-rate / (1 - first**self._steps))
        self._parts = self._split()

    def _split(self) -> list[Tensor]:
        pieces = self._values.split([math.prod(shape) for shape in self._shapes])
        return [piece.view(shape) for piece, shape in zip(pieces, self._shapes, strict=True)]


def _orthogonal(inputs: int, outputs: int, random: torch.Generator) -> Tensor:
    """Such layers keep distinct latents distinct through all the depth."""
    square = torch.linalg.qr(torch.randn(*[max(inputs, outputs)] * 2, generator=random))[0]
    return 1.2 * square[:outputs, :inputs]
