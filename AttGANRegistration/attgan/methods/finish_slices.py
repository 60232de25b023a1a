"""The last stage for motion within slices: each slice is freed of folds and inverted by itself.

Slices that were taken in different breaths need not join up, so nothing here reaches across them.
"""

from __future__ import annotations

import numpy as np

from attgan.geometry import Field, Grid, Mapping, Transform
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.finish import AIM, ATTEMPTS, Finished, invert_field, repair_field

_MOVES = 0.25  # of the longest displacement


def finish_slices(estimate: Estimate, onto: Grid, kernels: Kernels, tick: Tick, *, raw: bool = False) -> Finished:
    """The estimate's grid has the slices on its first axis. `onto` holds its voxels, in any order of axes.

    A `raw` field is left as it is, with the best inverse that can be found.
    """
    field, grid, sigma = estimate.field, estimate.grid, 0.0
    assert field is not None
    assert grid is not None
    for _ in range(ATTEMPTS):
        smooth = to_array(kernels.smooth(field, [taps.gaussian(it) for it in (0, sigma, sigma)]) if sigma else field)
        forward = smooth if raw else repair_field(smooth, kernels, lambda: tick(0.2), within_slices=True)
        backward = invert_field(forward, grid.shape, np.eye(4), kernels)
        backward = backward if raw else repair_field(backward, kernels, lambda: tick(0.8), within_slices=True)
        error, smoothing = _inverse_error(forward, backward, grid, kernels), sigma * float(grid.spacing[1:].max())
        if raw or error <= AIM:
            break
        sigma = 1.3 * sigma or 0.6
    transform = Transform(*(Mapping(np.eye(4), Field(steps, grid).on_voxels_of(onto)) for steps in (forward, backward)))
    return Finished(transform, 1.0, error, int(np.count_nonzero((forward != smooth).any(0))), smoothing)


def _inverse_error(forward: np.ndarray, backward: np.ndarray, grid: Grid, kernels: Kernels) -> float:
    """The mean miss of a round trip, in mm, where things move: the still surroundings would hide it."""
    there, back = (to_tensor(steps, kernels.device) for steps in (forward, backward))
    lengths, misses = (
        kernels.rotate(steps, grid.index_to_world).square_().sum(0) for steps in (there, kernels.compose(back, there))
    )
    landed = kernels.positions(there)
    counted = lengths >= _MOVES**2 * lengths.max()
    for axis in (1, 2):
        counted &= (landed[axis] >= -0.5) & (landed[axis] < grid.shape[axis] - 0.5)
    return float(misses.sqrt_().mul_(counted).sum() / counted.sum().clamp(min=1))
