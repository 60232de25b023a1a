"""The last stage: the field goes onto the fixed grid, is freed of folds, and gets its inverse over the moving image.

Resampling can fold a field, so the check comes after it, on exactly the values that will be saved.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Field, Grid, Mapping, Shape, Transform, transform_points
from attgan.images.metrics import distances
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.stencils import interpolate
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Level
from attgan.methods.unfolding import without_folds

INVERSE_ERROR_LIMIT = 0.1  # mm
AIM = 0.9 * INVERSE_ERROR_LIMIT  # the error is estimated from a sample
SPLIT_AIM = 0.7 * INVERSE_ERROR_LIMIT  # a split costs no accuracy, and organs err more than the anatomy as a whole
_SAMPLE = 30_000
_MOST_PARTS = 8
_ERROR_POWER = 1.75  # of the voxels' size. A smooth inverse would err by its square, but this one has kinks.
_ATTEMPTS = 12

_MOVES = 0.25  # of the longest displacement


def invert_field(field: Tensor, shape: Shape, matrix: np.ndarray, kernels: Kernels) -> Tensor:
    return kernels.even_out(kernels.invert(field, shape, matrix), field, matrix)


@dataclass(frozen=True, eq=False)
class Finished:
    transform: Transform
    overlap: float  # the share of the fixed anatomy that lands inside the moving image
    inverse_error: float = 0.0
    repaired_voxels: int = 0
    first_inverse_error: float = 0.0  # before anything was done to lower it
    extra_smoothing: float = 0.0  # sigma in mm, of a field that stays within slices


def finish(
    estimate: Estimate,
    level: Level,
    fixed: Grid,
    moving: Grid,
    tick: Tick,
    *,
    field_grid: Grid | None = None,
    inverse_grids: Sequence[Grid] = (),
    most_voxels: float = 0,
    raw: bool = False,
    given_inverse: Tensor | None = None,
    keep_forward: bool = False,
) -> Finished:
    """The fields lie on the images' grids, unless coarser ones are given. The inverse takes the first that can hold it.

    Where the moving grid is too coarse for that, its voxels are split, into `most_voxels` at most.

    A `raw` field is left as it is, with the best inverse that can be found or one given on the estimate's grid.
    With `keep_forward`, only the inverse is repaired.
    """
    linear = estimate.linear
    back = np.linalg.inv(estimate.linear)
    kernels = level.kernels
    anatomy = _anatomy_points(level)
    if estimate.field is None:
        transform = Transform(Mapping(linear), Mapping(back))
        return Finished(transform, float(moving.contains(transform.forward(anatomy)).mean()))
    if most_voxels:  # as for the reported error
        anatomy = transform_points(fixed.index_to_world, np.rint(fixed.index_of(anatomy)))
    field_grid = field_grid or fixed
    steps = estimate.field_on(field_grid, kernels)
    repaired = 0
    if not (raw or keep_forward):
        steps, repaired = without_folds(steps, kernels, lambda: tick(0.2), strides=_strides(fixed, field_grid))
    tick(0.5)
    forward = Mapping(linear, Field(to_array(steps), field_grid))
    inside = moving.contains(landed := forward(anatomy))

    def error_of(backward: Tensor, grid: Grid) -> float:
        if not inside.any():
            return 0.0
        places = grid.index_of(landed[inside])
        places += to_array(interpolate(backward, to_tensor(places.T, kernels.device)[:, None, None]))[:, 0, 0].T
        return float(distances(transform_points(back @ grid.index_to_world, places), anatomy[inside]).mean())

    def finer_than(grid: Grid, error: float) -> Grid | None:
        if raw or error <= SPLIT_AIM:
            return None
        if untried:
            return untried.pop(0)
        if moving.is_finer_than(grid):
            return None
        parts = np.array(grid.shape) // moving.shape
        finer = _finer_parts(moving, parts, error, most_voxels)
        return None if np.array_equal(finer, parts) else moving.split(finer)

    errors = []
    grid, *untried = inverse_grids or [moving]
    while True:
        if given_inverse is None or estimate.grid is None:
            backward = invert_field(steps, grid.shape, grid.index_to_index(field_grid, back), kernels)
        else:
            backward = kernels.regrid(given_inverse, grid.shape, grid.index_to_index(estimate.grid, back))
        errors.append(error_of(backward, grid))
        finer = finer_than(grid, errors[-1])
        if not raw and finer is None:  # a grid that is too coarse would fold, and be slow to repair
            backward, moved = without_folds(backward, kernels, lambda: tick(0.8), strides=_strides(moving, grid))
            if moved:
                errors.append(error_of(backward, grid))
                finer = finer_than(grid, errors[-1])
        if finer is None:
            transform = Transform(forward, Mapping(back, Field(to_array(backward), grid)))
            return Finished(transform, float(inside.mean()), errors[-1], repaired, errors[0])
        grid = finer
        del backward


def _strides(image: Grid, field: Grid) -> list[int]:
    return [int(stride) for stride in image.strides_of(field)]


def _finer_parts(moving: Grid, parts: np.ndarray, error: float, most_voxels: float) -> np.ndarray:
    """Into how many parts to split each voxel along each axis, given the `error` that these parts leave."""
    edges = moving.spacing * (np.array(moving.shape) > 1)
    finer = parts
    while error * (np.linalg.norm(edges / finer) / np.linalg.norm(edges / parts)) ** _ERROR_POWER > SPLIT_AIM:
        more = finer + (np.arange(3) == np.argmax(edges / finer))
        if math.prod(moving.shape) * more.prod() > most_voxels or more.max() > _MOST_PARTS:
            break
        finer = more
    return finer


def _anatomy_points(level: Level) -> np.ndarray:
    """A repeatable sample of the fixed image's voxels that are not background."""
    brightness = level.fixed * level.fixed_known
    is_anatomy = to_array(brightness > 0.1 * brightness.max(), torch.bool)
    voxels = np.sort(np.random.default_rng(0).choice(np.flatnonzero(is_anatomy), _SAMPLE))
    return transform_points(level.grid.index_to_world, np.stack(np.unravel_index(voxels, level.grid.shape), -1))


def finish_slices(estimate: Estimate, onto: Grid, kernels: Kernels, tick: Tick, *, raw: bool = False) -> Finished:
    """The estimate's grid has the slices on its first axis. `onto` holds its voxels, in any order of axes.

    Each slice is finished by itself: slices that were taken in different breaths need not join up.
    A `raw` field is left as it is, with the best inverse that can be found.
    """
    field = estimate.field
    grid = estimate.grid
    sigma = 0.0
    assert field is not None
    assert grid is not None
    errors = []
    for _ in range(_ATTEMPTS):
        forward = kernels.smooth(field, [taps.gaussian(it) for it in (0, sigma, sigma)]) if sigma else field
        repaired = 0
        if not raw:
            forward, repaired = without_folds(forward, kernels, lambda: tick(0.2), within_slices=True)
        backward = invert_field(forward, grid.shape, np.eye(4), kernels)
        if not raw:
            backward, _ = without_folds(backward, kernels, lambda: tick(0.8), within_slices=True)
        error = _inverse_error(forward, backward, grid, kernels)
        smoothing = sigma * float(grid.spacing[1:].max())
        errors.append(error)
        if raw or error <= AIM:
            break
        sigma = 1.3 * sigma or 0.6
    fields = (Field(to_array(steps), grid).on_voxels_of(onto) for steps in (forward, backward))
    return Finished(Transform(*(Mapping(np.eye(4), it) for it in fields)), 1.0, error, repaired, errors[0], smoothing)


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
