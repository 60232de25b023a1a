"""What the network's outputs mean: control grids of three sizes, whose sum is a cubic spline. And what it may cost."""

from __future__ import annotations

import itertools
import math

import numpy as np
import torch
from torch import Tensor

from attgan.kernels.bridge import to_tensor
from attgan.methods.fcnet.axes import along_axes, knots_over, spline_matrix
from attgan.methods.fcnet.region import Region

_SQUEEZED = 0.15  # below this determinant, the cost rises steeply


class ControlGrids:
    """Displacements are in working pixels, and `cell` is the finest grid's spacing in them."""

    def __init__(self, region: Region, pixel: np.ndarray, cell: float, device: torch.device) -> None:
        self._fades, self._cell, self._device, self._axes = region.fades, cell, device, len(pixel)
        knots = [
            [knots_over(len(fade), factor * cell * step) for fade, step in zip(region.fades, pixel, strict=True)]
            for factor in (1, 2, 4)
        ]
        self._knots, self._shapes = knots[0], [[len(along) for along in grid] for grid in knots]
        self._to_finest = [
            [spline_matrix(*axis, device) for axis in zip(knots[0], it, strict=True)] for it in knots[1:]
        ]
        self.sizes = [self._axes * math.prod(shape) for shape in self._shapes]

    def points(self, outputs: Tensor) -> Tensor:
        """The finest grid's control points, shaped [image, axis, *knots]."""
        finest, *coarser = (
            part.unflatten(1, (self._axes, *shape))
            for part, shape in zip(outputs.split(self.sizes, 1), self._shapes, strict=True)
        )
        return finest + sum(along_axes(*it) for it in zip(coarser, self._to_finest, strict=True))

    def spline(self, places: list[np.ndarray]) -> list[Tensor]:
        """For `along_axes`: from control points to the faded field at these places, given in voxels of the region."""
        return [
            spline_matrix(along, knots, self._device)
            * to_tensor(np.interp(along, np.arange(len(fade)), fade)[:, None], self._device)
            for along, knots, fade in zip(places, self._knots, self._fades, strict=True)
        ]

    def cost(self, points: Tensor, stretching: float, bending: float, squeezing: float) -> Tensor:
        """The penalty summed over the working pixels."""
        axes = range(2, 2 + self._axes)
        slopes = [points.diff(dim=axis) / self._cell for axis in axes]
        total = stretching * sum(slope.square().sum() for slope in slopes)
        for first, second in itertools.combinations_with_replacement(range(self._axes), 2):
            twice = 1 if first == second else 2
            total = total + twice * bending / self._cell**2 * slopes[first].diff(dim=2 + second).square().sum()
        size = _determinant(slopes)
        strain = size.clamp(min=_SQUEEZED).log().square() + 40 * (_SQUEEZED - size).relu()
        return (total + squeezing * strain.sum()) * self._cell**self._axes


def _determinant(slopes: list[Tensor]) -> Tensor:
    """At the first corner of each cell."""
    cells = tuple(slice(0, min(sizes)) for sizes in zip(*(slope.shape for slope in slopes), strict=True))
    columns = [list(slope[cells].unbind(1)) for slope in slopes]
    for axis, column in enumerate(columns):
        column[axis] = column[axis] + 1
    if len(columns) == 2:
        return columns[0][0] * columns[1][1] - columns[0][1] * columns[1][0]
    a, b, c = columns
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])
