"""The last stage: the field goes onto the fixed grid, is freed of folds, and gets its inverse on the moving grid.

Resampling can fold a field, so the check comes after it, on exactly the values that will be saved.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from attgan.geometry import Field, Grid, Mapping, Shape, Transform, transform_points
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate, Tick
from attgan.methods.pair import Level
from attgan.quality.agreement import inverse_errors
from attgan.quality.repair import repair_folds

INVERSE_ERROR_LIMIT = 0.1  # mm
_AIM = 0.9 * INVERSE_ERROR_LIMIT  # the error is estimated from a sample
_SAMPLE = 30_000
_ATTEMPTS = 12


@dataclass(frozen=True, eq=False)
class Finished:
    transform: Transform
    inverse_error: float = 0.0
    repaired_voxels: int = 0
    extra_smoothing: float = 0.0  # sigma in mm


def finish(estimate: Estimate, level: Level, fixed: Grid, moving: Grid, tick: Tick) -> Finished:
    linear, back, kernels = estimate.linear, np.linalg.inv(estimate.linear), level.kernels
    if estimate.field is None:
        return Finished(Transform(Mapping(linear), Mapping(back)))
    anatomy, sigma = _anatomy_points(level), 0.0
    for _ in range(_ATTEMPTS):
        raw = to_array(_smoothed(estimate, sigma, kernels).field_on(fixed, kernels))
        forward = _repair(raw, kernels, lambda: tick(0.2))
        tick(0.5)
        inverse = _invert(forward, moving.shape, moving.index_to_index(fixed, back), kernels)
        backward = _repair(inverse, kernels, lambda: tick(0.8))
        transform = Transform(Mapping(linear, Field(forward, fixed)), Mapping(back, Field(backward, moving)))
        landed = anatomy[moving.contains(transform.forward(anatomy))]
        error = float(inverse_errors(transform, landed).mean()) if len(landed) else 0.0
        finished = Finished(transform, error, int(np.count_nonzero((forward != raw).any(0))), sigma)
        if error <= _AIM:
            break
        # The moving grid is too coarse to hold the inverse of so fine a field.
        sigma = 1.4 * sigma or 0.6 * float(level.grid.spacing[0])
    return finished


def _smoothed(estimate: Estimate, sigma: float, kernels: Kernels) -> Estimate:
    if not sigma or estimate.field is None or estimate.grid is None:
        return estimate
    field = kernels.smooth(estimate.field, [taps.gaussian(sigma / step) for step in estimate.grid.spacing])
    return Estimate(estimate.linear, field, estimate.grid)


def _invert(steps: np.ndarray, shape: Shape, matrix: np.ndarray, kernels: Kernels) -> np.ndarray:
    """An inverse that is exact at its voxels cuts corners between them. Taking off the round trip's miss evens that."""
    field, back = to_tensor(steps, kernels.device), np.linalg.inv(matrix)
    inverse = kernels.invert(field, shape, matrix)
    miss = kernels.sample(inverse, field, back).add_(kernels.rotate(field, back))
    return to_array(inverse.sub_(kernels.sample(miss, inverse, matrix)))


def _repair(steps: np.ndarray, kernels: Kernels, on_round: Callable[[], None]) -> np.ndarray:
    def check(field: np.ndarray) -> np.ndarray:
        return to_array(kernels.least_determinant(to_tensor(field, kernels.device)))

    def blur(stack: np.ndarray, sigma: float) -> np.ndarray:
        return to_array(kernels.smooth(to_tensor(stack, kernels.device), [taps.gaussian(sigma)] * 3))

    return repair_folds(steps, check, blur, on_round)


def _anatomy_points(level: Level) -> np.ndarray:
    """A repeatable sample of the fixed image's voxels that are not background."""
    brightness = to_array(level.fixed)
    voxels = np.random.default_rng(0).choice(np.flatnonzero(brightness > 0.1 * brightness.max()), _SAMPLE)
    return transform_points(level.grid.index_to_world, np.stack(np.unravel_index(voxels, level.grid.shape), -1))
