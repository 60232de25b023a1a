"""Where an image has something to say: inside its field of view, and not at voxels that are missing."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from attgan.geometry import Grid
from attgan.kernels import Kernels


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
    return array[tuple(ndimage.distance_transform_edt(missing, return_distances=False, return_indices=True))]
