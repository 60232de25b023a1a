"""How well the edges of two images run the same way, whatever their contrasts: squared normalised gradient fields.

After Haber and Modersitzki (2006), and Öfverstedt et al. (2022) for its use in a search. Unrelated edges agree by 0 on
average, so a sum over the overlap weighs a small, good match fairly against a large, poor one.
"""

from __future__ import annotations

import itertools
import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Level

_FAINT = 0.5  # of the image's typical edge; one of this strength counts half


def edge_normals(image: Tensor, known: Tensor, kernels: Kernels) -> Tensor:
    """The gradient, with a length near 1 on any clear edge, and 0 in flat regions and beside what is not known."""
    inside = kernels.smooth(known[None].contiguous(), [taps.box(3)] * 3)[0].mul_(3).sub_(2).clamp_(0, 1)
    gradient = kernels.gradient(image, torch.ones_like(image))
    squares = _dot(gradient, gradient)
    lengths = squares.sqrt().flatten()
    weights = lengths.sqrt().mul_(inside.flatten())  # so that it does not matter how much flat background there is
    faint = _FAINT * (lengths @ weights) / (weights.sum() + 1e-9)
    return gradient.mul_(inside.div_(squares.add_(faint**2 + 1e-9)).sqrt_())


def orientations(normals: Tensor, axes: list[int]) -> Tensor:
    """Channels whose products, summed, give two images' agreement at a voxel. `axes` are those that have a length."""
    squares = [normals[axis].square() for axis in axes]
    # The normal's outer product without its trace, in an orthonormal basis.
    channels = [(squares[0] - squares[1]).div_(math.sqrt(2))]
    if len(axes) == 3:
        channels.append((squares[0] + squares[1]).sub_(squares[2], alpha=2).div_(math.sqrt(6)))
    crossed = [(normals[a] * normals[b]).mul_(math.sqrt(2)) for a, b in itertools.combinations(axes, 2)]
    return torch.stack(channels + crossed)


def long_axes(shape: tuple[int, ...]) -> list[int]:
    axes = [axis for axis, size in enumerate(shape) if size > 1]
    return axes if len(axes) > 1 else [0, 1, 2]


@dataclass(frozen=True, eq=False)
class EdgeAgreement:
    """Judges estimates on one level. No fit climbs this measure, so it favours none of them.

    It compares `orientations` without making them: their product follows from the normals' own three.
    """

    level: Level

    @cached_property
    def _fixed(self) -> tuple[Tensor, Tensor]:
        """The normals, and their squared lengths."""
        normals = edge_normals(self.level.fixed, self.level.fixed_known, self.level.kernels)
        return normals, _dot(normals, normals)

    def __call__(self, linear: np.ndarray) -> float:
        """From 0 for chance to 1 for equal images. It falls with the root of the fixed edges' share that overlaps."""
        agreement, moving, _ = self._compared(Estimate(linear))
        return _cosine(agreement, self._fixed[1], moving)

    def within_overlap(self, estimate: Estimate) -> float:
        agreement, moving, overlap = self._compared(estimate)
        return _cosine(agreement.mul_(overlap), overlap.mul_(self._fixed[1]), moving)

    def by_voxel(self, estimate: Estimate) -> Tensor:
        """1 where two clear edges run the same way."""
        return self._compared(estimate)[0]

    def _compared(self, estimate: Estimate) -> tuple[Tensor, Tensor, Tensor]:
        """The agreement, the moving normals' squared lengths, and the overlap."""
        level, (fixed, fixed_squares) = self.level, self._fixed
        grid, kernels = level.grid, level.kernels
        field = estimate.field_on(grid, kernels)
        overlap = level.overlap(estimate.linear, field)
        moving = edge_normals(level.warp(estimate.linear, field), overlap, kernels)
        squares, chance = _dot(moving, moving), 1 / len(long_axes(grid.shape))
        agreement = _dot(fixed, moving).square_().addcmul_(fixed_squares, squares, value=-chance).div_(1 - chance)
        return agreement, squares, overlap


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return (first[0] * second[0]).addcmul_(first[1], second[1]).addcmul_(first[2], second[2])


def _cosine(products: Tensor, first: Tensor, second: Tensor) -> float:
    """From each voxel's product of two images' orientations, and from their sizes."""
    first, second = first.flatten(), second.flatten()
    return min(float(products.sum() / ((first @ first) * (second @ second) + 1e-12).sqrt()), 1.0)
