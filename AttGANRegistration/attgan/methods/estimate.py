"""What the stages hand on to each other."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.geometry import Grid, Mapping
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor


@dataclass(frozen=True, eq=False)
class Estimate:
    """The mapping x -> linear(x + field(x)), with the field in voxels of `grid`."""

    linear: np.ndarray
    field: Tensor | None = None
    grid: Grid | None = None

    @classmethod
    def from_mapping(cls, mapping: Mapping, kernels: Kernels) -> Estimate:
        if mapping.field is None:
            return cls(mapping.linear)
        return cls(mapping.linear, to_tensor(mapping.field.steps, kernels.device), mapping.field.grid)

    def field_on(self, grid: Grid, kernels: Kernels) -> Tensor:
        if self.field is None or self.grid is None:
            return kernels.no_field(grid.shape)
        if self.grid is grid:
            return self.field
        return kernels.regrid(self.field, grid.shape, grid.index_to_index(self.grid))
