"""What the network's outputs mean: control grids of three sizes, whose sum is a cubic spline."""

from __future__ import annotations

import functools
import math

import numpy as np
import torch
from torch import Tensor

from attgan.kernels.bridge import to_tensor
from attgan.methods.fcnet.axes import along_axes, knots_over, spline_matrix
from attgan.methods.fcnet.region import Region


class ControlGrids:
    """Displacements are in working pixels, and `cell` is the finest grid's spacing in them."""

    def __init__(self, region: Region, pixel: np.ndarray, cell: float, device: torch.device) -> None:
        self._region, self._device = region, device
        knots = [
            [knots_over(len(fade), factor * cell * step) for fade, step in zip(region.fades, pixel, strict=True)]
            for factor in (1, 2, 4)
        ]
        self._knots, self._shapes = knots[0], [(len(pixel), *map(len, grid)) for grid in knots]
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
