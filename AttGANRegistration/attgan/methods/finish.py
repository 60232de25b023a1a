"""The last stage: the field goes onto the fixed grid, is freed of folds, and gets its inverse on the moving grid.

Resampling can fold a field, so the check comes after it, on exactly the values that will be saved.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.geometry import Field, Grid, Mapping, Transform, transform_points
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array
from attgan.methods.estimate import Estimate
from attgan.methods.fold_free import invert_field, without_folds
from attgan.methods.grids import voxel_size
from attgan.methods.pair import Level
from attgan.quality.agreement import distances

INVERSE_ERROR_LIMIT = 0.1  # mm
AIM = 0.9 * INVERSE_ERROR_LIMIT  # the error is estimated from a sample
_SAMPLE = 30_000
ATTEMPTS = 12


@dataclass(frozen=True, eq=False)
class Finished:
    transform: Transform
    overlap: float  # the share of the fixed anatomy that lands inside the moving image
    inverse_error: float = 0.0
    repaired_voxels: int = 0
    extra_smoothing: float = 0.0  # sigma in mm


def finish(
    estimate: Estimate,
    level: Level,
    fixed: Grid,
    moving: Grid,
    tick: Tick,
    *,
    raw: bool = False,
    given_inverse: Tensor | None = None,
) -> Finished:
    """A `raw` field is left as it is, with the best inverse that can be found or one given on the estimate's grid."""
    linear, back, kernels = estimate.linear, np.linalg.inv(estimate.linear), level.kernels
    anatomy, sigma = _anatomy_points(level), 0.0
    if estimate.field is None:
        transform = Transform(Mapping(linear), Mapping(back))
        return Finished(transform, float(moving.contains(transform.forward(anatomy)).mean()))
    for _ in range(ATTEMPTS):
        forward, repaired = _smoothed(estimate, sigma, moving, kernels).field_on(fixed, kernels), 0
        if not raw:
            forward, repaired = without_folds(forward, kernels, lambda: tick(0.2))
        tick(0.5)
        if given_inverse is None or estimate.grid is None:
            backward = invert_field(forward, moving.shape, moving.index_to_index(fixed, back), kernels)
        else:
            backward = kernels.regrid(given_inverse, moving.shape, moving.index_to_index(estimate.grid, back))
        if not raw:
            backward, _ = without_folds(backward, kernels, lambda: tick(0.8))
        transform = Transform(
            Mapping(linear, Field(to_array(forward), fixed)), Mapping(back, Field(to_array(backward), moving))
        )
        inside = moving.contains(landed := transform.forward(anatomy))
        error = float(distances(transform.inverse(landed[inside]), anatomy[inside]).mean()) if inside.any() else 0.0
        finished = Finished(transform, float(inside.mean()), error, repaired, sigma)
        if raw or error <= AIM:
            break
        # The moving grid is too coarse to hold the inverse of so fine a field.
        sigma = 1.3 * sigma or 0.4 * float(max(voxel_size(moving).max(), level.grid.spacing[0]))
    return finished


def _smoothed(estimate: Estimate, sigma: float, moving: Grid, kernels: Kernels) -> Estimate:
    """By `sigma` across the moving image's thickest slices, and less along the axes where its voxels are shorter."""
    if not sigma or estimate.field is None or estimate.grid is None:
        return estimate
    voxel_edges = moving.index_to_index(estimate.grid, np.linalg.inv(estimate.linear))[:3, :3]
    lengths = np.linalg.norm(voxel_edges[:, np.array(moving.shape) > 1], axis=1)
    sigmas = sigma / estimate.grid.spacing * lengths / lengths.max()
    return Estimate(estimate.linear, kernels.smooth(estimate.field, list(map(taps.gaussian, sigmas))), estimate.grid)


def _anatomy_points(level: Level) -> np.ndarray:
    """A repeatable sample of the fixed image's voxels that are not background."""
    brightness = to_array(level.fixed * level.fixed_known)
    voxels = np.sort(np.random.default_rng(0).choice(np.flatnonzero(brightness > 0.1 * brightness.max()), _SAMPLE))
    return transform_points(level.grid.index_to_world, np.stack(np.unravel_index(voxels, level.grid.shape), -1))
