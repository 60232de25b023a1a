"""A search for large motion, after ConvexAdam (Siebert et al., 2021): each cell of a coarse grid tries every shift.

Gradient steps find only what overlaps at some scale. An organ that has slid past its still surroundings may not.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.kernels.stencils import shifted
from attgan.methods.estimate import Estimate
from attgan.methods.grids import cubic_grid
from attgan.methods.metrics import mind
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.resampling import reduce_stack

_CELLS = {2: 1_000, 3: 14_000}  # by the number of dimensions
_REACHES = (4, 2)  # cells, either way along each axis; each pass starts from the last one's result
_VOXELS_IN_A_CELL = 3  # along each axis
_COUPLINGS = (0.0006, 0.0006, 0.002, 0.006, 0.02, 0.06, 0.2)
_NEIGHBOURHOOD = taps.gaussian(0.85)
_ROUNDS_TO_AGREE = 8
_AFTER_THE_SEARCH = 0.75  # cells; on a coarser level the smoothing would wear away what it found


def cell_size(finest: Level) -> float:
    dimensions = max(int(np.count_nonzero(np.array(finest.grid.shape) > 1)), 2)
    voxels = (finest.fixed.numel() / _CELLS[dimensions]) ** (1 / dimensions)
    return float(finest.grid.spacing[0] * max(voxels, _VOXELS_IN_A_CELL))


def levels_after_the_search(pyramid: Pyramid) -> list[Level]:
    return [it for it in pyramid.levels if it.grid.spacing[0] < _AFTER_THE_SEARCH * cell_size(pyramid.levels[-1])]


def search_shifts(pyramid: Pyramid, linear: np.ndarray) -> Estimate:
    kernels = pyramid.kernels
    finest = pyramid.levels[-1]
    spacing = cell_size(finest)
    level = pyramid.level_at(max(spacing / _VOXELS_IN_A_CELL, finest.grid.spacing[0]))
    cells = cubic_grid(finest.grid, spacing)

    def described(image: Tensor, known: Tensor) -> Tensor:
        return reduce_stack(torch.cat([mind.describe(image), known[None]]), level.grid, cells, kernels)

    fixed = described(level.fixed, level.fixed_known)
    field = kernels.zero_field(level.grid.shape)
    for most in _REACHES:
        moving_known = level.moving_coverage.seen_from(level.grid, linear, field, kernels)
        moving = described(level.warp(linear, field), moving_known)
        shifts = _both_ways(fixed, moving, np.minimum(most, (np.array(cells.shape) - 1) // 2), kernels)
        field = kernels.compose(field, Estimate(linear, shifts, cells).field_on(level.grid, kernels))
    return Estimate(linear, field, level.grid)


def _both_ways(fixed: Tensor, moving: Tensor, reach: np.ndarray, kernels: Kernels) -> Tensor:
    """Searched from either image, and then made each other's inverse. A chance match shows in one direction only."""
    there = _agreed_shifts(_costs(fixed, moving, reach, kernels), reach, kernels)
    back = _agreed_shifts(_costs(moving, fixed, reach, kernels), reach, kernels)
    for _ in range(_ROUNDS_TO_AGREE):
        there, back = (there - kernels.sample(back, there)) / 2, (back - kernels.sample(there, back)) / 2
    return there


def _costs(fixed: Tensor, moving: Tensor, reach: np.ndarray, kernels: Kernels) -> Tensor:
    """[shift, *cell], in units of the mean cost. The stacks' last channel tells where they are known."""
    costs = kernels.shift_distances(fixed[:-1], moving[:-1], reach.tolist())
    known = (
        shifted(moving[-1:], reach.tolist()).clone(memory_format=torch.contiguous_format).view_as(costs).mul_(fixed[-1])
    )
    # A shift that leaves the moving image is neither good nor bad: it costs what this cell's others do on average.
    usual = costs.mul_(known).sum(0) / known.sum(0).clamp_(min=1e-3)
    costs = costs.addcmul_(known, usual, value=-1).div_(usual.sum() / fixed[-1].sum().clamp(min=1) + 1e-9)
    del known
    return kernels.smooth(costs, [_NEIGHBOURHOOD] * 3)


def _agreed_shifts(costs: Tensor, reach: np.ndarray, kernels: Kernels) -> Tensor:
    """Each cell takes its cheapest shift, and pays ever more for straying from what its neighbours took."""
    field = kernels.zero_field(costs.shape[1:])
    for coupling in _COUPLINGS:
        field = kernels.smooth(kernels.cheapest_shifts(costs, reach.tolist(), field, coupling), [_NEIGHBOURHOOD] * 3)
    return field
