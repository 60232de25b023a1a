"""Where an image has something to say: inside its field of view, and not at voxels that are missing."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from attgan.geometry import Grid
from attgan.kernels import Kernels

_MOST_SEARCHED = 8_000_000  # voxels; a larger image is matched more coarsely too


@dataclass(frozen=True, eq=False)
class Coverage:
    """1 where an image is known, fading to 0 within a voxel of `grid`, however coarse the level that asks."""

    known: Tensor | None  # None if all of it is
    grid: Grid

    @classmethod
    def of(cls, known: Tensor, grid: Grid) -> Coverage:
        return cls(functional.pad(known, (1,) * 6), grid.part(np.full(3, -1), np.array(grid.shape) + 1))

    def seen_from(self, grid: Grid, linear: np.ndarray, field: Tensor, kernels: Kernels) -> Tensor:
        matrix = grid.index_to_index(self.grid, linear)
        if self.known is None:
            return kernels.inside(self.grid.shape, field, matrix)
        return kernels.warp(self.known, field, matrix)


def fill_missing(array: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each missing voxel takes the nearest known value, so that the cut makes no edge to be matched."""
    stride = math.ceil((array.size / _MOST_SEARCHED) ** (1 / 3))
    some = (slice(None, None, stride if not missing[::stride, ::stride, ::stride].all() else 1),) * 3
    nearest = ndimage.distance_transform_edt(missing[some], return_distances=False, return_indices=True)
    filled = array[some][tuple(nearest)]
    if filled.shape == array.shape:
        return filled
    return np.where(missing, filled[np.ix_(*(np.arange(size) // stride for size in array.shape))], array)
