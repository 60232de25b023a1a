"""A start transform that bends. The moving image is bent first, and the bend is joined to what the stages find.

Taking it as their first field would not do: they begin on coarse grids, which lose its detail.
"""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid, Mapping, Volume
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Coverage


class NonlinearInitial:
    """The start transform is its linear part, followed by this field in the moving image."""

    def __init__(self, start: Mapping, kernels: Kernels) -> None:
        field = start.between(np.linalg.inv(start.linear), np.eye(4)).field
        assert field is not None
        self._steps = to_tensor(field.steps, kernels.device)
        self._grid = field.grid
        self._kernels = kernels

    def apply_to(self, moving: Volume) -> Volume:
        """The bent image, on a grid wide enough to hold it. What the image does not cover is NaN."""
        kernels = self._kernels
        shape = np.array(moving.grid.shape)
        longest = kernels.rotate(self._steps, self._grid.index_to_index(moving.grid)).abs().amax((1, 2, 3))
        margin = np.minimum(np.rint(to_array(longest)).astype(int), shape // 4)
        grid = moving.grid.part(-margin, shape + margin)
        field = Estimate(np.eye(4), self._steps, self._grid).field_on(grid, kernels)
        values = to_tensor(moving.array, kernels.device)
        known = Coverage.of(values.isfinite().float(), moving.grid).seen_from(grid, np.eye(4), field, kernels)
        # A missing neighbour counts as 0, so dividing by the known share undoes its pull.
        sums = Coverage.of(values.nan_to_num(), moving.grid).seen_from(grid, np.eye(4), field, kernels)
        return Volume(to_array(sums.div_(known).masked_fill_(known < 0.5, np.nan)), grid, moving.name)

    def after(self, estimate: Estimate, grid: Grid) -> Estimate:
        """The estimate and then the bend, as one field on `grid`."""
        kernels = self._kernels
        to_bend = grid.index_to_index(self._grid, estimate.linear)
        field = estimate.field_on(grid, kernels)
        bend = kernels.rotate(kernels.sample(self._steps, field, to_bend), np.linalg.inv(to_bend))
        return Estimate(estimate.linear, bend.add_(field), grid)
