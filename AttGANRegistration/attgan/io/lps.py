"""The turn between the engine's RAS and ITK's LPS, which is its own inverse; and a grid in ITK's terms."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from attgan.geometry import Grid, Shape

SIGNS = np.array([-1.0, -1.0, 1.0])
FLIP = np.diag([*SIGNS, 1.0])


class Geometry(NamedTuple):
    """In LPS millimetres, along (i, j, k, ...). Column n of `direction` is the unit vector of axis n."""

    origin: tuple[float, ...]
    spacing: tuple[float, ...]
    direction: np.ndarray

    @classmethod
    def of(cls, grid: Grid) -> Geometry:
        ijk_to_lps = FLIP @ grid.ijk_to_ras
        spacing = grid.spacing[::-1]
        return cls(tuple(ijk_to_lps[:3, 3].tolist()), tuple(spacing.tolist()), ijk_to_lps[:3, :3] / spacing)

    def grid(self, shape: Shape) -> Grid:
        """For an array indexed [k, j, i]. A 2D image is an axial slice at S = 0, 1 mm thick."""
        origin, spacing, direction = self.with_dimension(3)
        ijk_to_lps = np.eye(4)
        ijk_to_lps[:3, :3] = direction * spacing
        ijk_to_lps[:3, 3] = origin
        return Grid.from_ijk(shape, FLIP @ ijk_to_lps)

    def with_dimension(self, dimension: int) -> Geometry:
        """Without its last axes, or with more that start at 0 and have steps of 1."""
        kept = min(dimension, len(self.origin))
        added = dimension - kept
        direction = np.eye(dimension)
        direction[:kept, :kept] = self.direction[:kept, :kept]
        return Geometry(self.origin[:kept] + (0.0,) * added, self.spacing[:kept] + (1.0,) * added, direction)
