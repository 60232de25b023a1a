"""The network: a latent vector for each image, eight shared layers, and the spline control grids that they output."""

from __future__ import annotations

import functools
import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels.bridge import to_tensor
from attgan.kernels.stencils import along_axes
from attgan.methods.fcnet.axes import blur_matrix, knots_over, spline_matrix
from attgan.methods.fcnet.frames import Region

LATENT_SIZE, LAYERS = 25, 8


class Network:
    """Latents and weights are fitted together, as one vector with an Adam of its own.

    `torch.optim` takes a second to import, which is as long as fitting a pair does.
    """

    def __init__(self, latents: Tensor, width: int, outputs: int, device: torch.device, *, starts_still: bool) -> None:
        random = torch.Generator().manual_seed(0)
        sizes = [LATENT_SIZE, *[width] * (LAYERS - 1), outputs]
        weights = [_orthogonal(sizes[layer], sizes[layer + 1], random) for layer in range(LAYERS - 1)]
        last = torch.zeros(outputs, width) if starts_still else torch.randn(outputs, width, generator=random) / width
        parts = [latents, *weights, last, *(torch.zeros(size) for size in sizes[1:])]
        self._shapes = [part.shape for part in parts]
        self._values = torch.cat([part.flatten() for part in parts]).to(device).requires_grad_()
        self._moments = torch.zeros(2, len(self._values), device=device)
        self._steps = 0
        self._parts = self._split()

    def features(self) -> Tensor:
        """What the first seven layers make of each latent."""
        values = self._parts[0]
        weights = self._parts[1:LAYERS]
        biases = self._parts[LAYERS + 1 : -1]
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


class ControlGrids:
    """Displacements are in working pixels, and `cell` is the finest grid's spacing in them."""

    def __init__(self, region: Region, pixel: np.ndarray, cell: float, device: torch.device) -> None:
        self._region = region
        self._device = device
        knots = [
            [knots_over(len(fade), factor * cell * step) for fade, step in zip(region.fades, pixel, strict=True)]
            for factor in (1, 2, 4)
        ]
        self._knots = knots[0]
        self._shapes = [(len(pixel), *map(len, grid)) for grid in knots]
        self._to_finest = [
            [spline_matrix(*axis, device) for axis in zip(knots[0], it, strict=True)] for it in knots[1:]
        ]
        self._fade = to_tensor(functools.reduce(np.multiply.outer, region.fades_at(knots[0])), device)
        self.sizes = [math.prod(shape) for shape in self._shapes]

    def points(self, outputs: Tensor) -> Tensor:
        """The finest grid's control points, shaped [image, axis, *knots].

        They fade already, so that the penalties see the fade and keep it gentle.
        """
        parts = zip(outputs.split(self.sizes, 1), self._shapes, strict=True)
        finest, *coarser = (part.unflatten(1, shape) for part, shape in parts)
        return (finest + sum(along_axes(*it) for it in zip(coarser, self._to_finest, strict=True))) * self._fade

    def around_points(self, images: Tensor) -> Tensor:
        """The mean of images [image, *shape] near each control point."""
        axes = zip(self._knots, images.shape[1:], strict=True)
        return along_axes(images, [blur_matrix(it, size, (it[1] - it[0]) / 2, self._device) for it, size in axes])

    def spline(self, places: list[np.ndarray]) -> list[Tensor]:
        """For `along_axes`: from control points to the field at these places, given in voxels of the region."""
        return [
            spline_matrix(along, knots, self._device) * to_tensor(fade[:, None], self._device)
            for along, knots, fade in zip(places, self._knots, self._region.fades_at(places), strict=True)
        ]

    def spline_of_cells(self, places: list[np.ndarray]) -> list[Tensor]:
        """The same for a value in each cell between the control points, without the fade."""
        middles = [(knots[1:] + knots[:-1]) / 2 for knots in self._knots]
        return [spline_matrix(*axis, self._device) for axis in zip(places, middles, strict=True)]
