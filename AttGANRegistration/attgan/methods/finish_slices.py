"""The last stage for motion within slices: each slice is freed of folds and inverted by itself.

Slices that were taken in different breaths need not join up, so nothing here reaches across them.
"""

from __future__ import annotations

import numpy as np
from torch import Tensor

from attgan.geometry import Field, Grid, Mapping, Transform
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array
from attgan.methods.estimate import Estimate
from attgan.methods.finish import AIM, ATTEMPTS, Finished
from attgan.methods.fold_free import invert_field, without_folds

_MOVES = 0.25  # of the longest displacement


def finish_slices(estimate: Estimate, onto: Grid, kernels: Kernels, tick: Tick, *, raw: bool = False) -> Finished:
    """The estimate's grid has the slices on its first axis. `onto` holds its voxels, in any order of axes.

    A `raw` field is left as it is, with the best inverse that can be found.
    """
    field, grid, sigma = estimate.field, estimate.grid, 0.0
    assert field is not None
    assert grid is not None
    for _ in range(ATTEMPTS):
        forward = kernels.smooth(field, [taps.gaussian(it) for it in (0, sigma, sigma)]) if sigma else field
        repaired = 0
        if not raw:
            forward, repaired = without_folds(forward, kernels, lambda: tick(0.2), within_slices=True)
        backward = invert_field(forward, grid.shape, np.eye(4), kernels)
        if not raw:
            backward, _ = without_folds(backward, kernels, lambda: tick(0.8), within_slices=True)
        error, smoothing = _inverse_error(forward, backward, grid, kernels), sigma * float(grid.spacing[1:].max())
        if raw or error <= AIM:
            break
        sigma = 1.3 * sigma or 0.6
    fields = (Field(to_array(steps), grid).on_voxels_of(onto) for steps in (forward, backward))
    return Finished(Transform(*(Mapping(np.eye(4), it) for it in fields)), 1.0, error, repaired, smoothing)


def _inverse_error(there: Tensor, back: Tensor, grid: Grid, kernels: Kernels) -> float:
    """The mean miss of a round trip, in mm, where things move: the still surroundings would hide it."""
    lengths, misses = (
        kernels.rotate(steps, grid.index_to_world).square_().sum(0) for steps in (there, kernels.compose(back, there))
    )
    landed = kernels.positions(there)
    counted = lengths >= _MOVES**2 * lengths.max()
    for axis in (1, 2):
        counted &= (landed[axis] >= -0.5) & (landed[axis] < grid.shape[axis] - 0.5)
    return float(misses.sqrt_().mul_(counted).sum() / counted.sum().clamp(min=1))
