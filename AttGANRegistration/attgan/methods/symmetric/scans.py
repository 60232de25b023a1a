"""A scan as the half-way grids see it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from torch import Tensor

from attgan.geometry import Grid, Volume
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.methods.coverage import Coverage
from attgan.methods.grids import cubic_grid, sampling_grid, voxel_size
from attgan.methods.pair import values_and_known
from attgan.methods.resampling import reduce_image

_BLANK = 0.01


class Sight(NamedTuple):
    """On a half-way grid."""

    values: Tensor
    known: Tensor
    outline: Tensor | None


@dataclass(frozen=True, eq=False)
class Scan:
    """`linear` takes the fixed scan's world to this one's. The maps run from 0 to 1."""

    kernels: Kernels
    grid: Grid
    linear: np.ndarray
    coverage: Coverage
    values: Tensor
    outline: Tensor | None  # what was kept, if the anatomy was cut out of the scan
    held: Tensor | None  # what keeps its volume

    @classmethod
    def of(
        cls,
        scaled: Volume,
        held: Volume | None,
        linear: np.ndarray,
        spacing: float,
        kernels: Kernels,
        *,
        stripped: bool,
    ) -> Scan:
        grid = sampling_grid(scaled.grid, spacing)

        def on_grid(array: np.ndarray) -> Tensor:
            return reduce_image(to_tensor(array, kernels.device).nan_to_num(), scaled.grid, grid, kernels)

        values, known = values_and_known(scaled, grid, kernels)
        coverage = Coverage(None, grid) if known is None else Coverage.of(known, grid)
        held_map = None if held is None else on_grid(held.array)
        outline = on_grid(ndimage.binary_fill_holes(scaled.array > _BLANK)) if stripped else None
        return cls(kernels, grid, linear, coverage, values, outline, held_map)

    def reduced(self, spacing: float, finest: Grid) -> Scan:
        if voxel_size(self.grid).min() >= spacing:
            return self
        grid = cubic_grid(finest, spacing)

        def on_grid(image: Tensor | None) -> Tensor | None:
            return None if image is None else reduce_image(image, self.grid, grid, self.kernels)

        values = reduce_image(self.values, self.grid, grid, self.kernels)
        return replace(self, grid=grid, values=values, outline=on_grid(self.outline), held=on_grid(self.held))

    def seen(self, grid: Grid, field: Tensor) -> Sight:
        kernels, matrix = self.kernels, grid.index_to_index(self.grid, self.linear)
        outline = None if self.outline is None else kernels.warp(self.outline, field, matrix)
        known = self.coverage.seen_from(grid, self.linear, field, kernels)
        return Sight(kernels.warp(self.values, field, matrix), known, outline)

    def held_on(self, grid: Grid, field: Tensor) -> Tensor | None:
        if self.held is None:
            return None
        matrix = grid.index_to_index(self.grid, self.linear)
        return self.kernels.warp(self.held, field, matrix).mul_(self.kernels.inside(self.grid.shape, field, matrix))
