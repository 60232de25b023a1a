"""Where the rigid search begins: centres of mass, turns, and the best shift by Fourier transforms (Padfield, 2012)."""

from __future__ import annotations

import math

import numpy as np
from scipy import fft
from torch import Tensor

from attgan.geometry import Grid, transform_points
from attgan.kernels.bridge import to_array
from attgan.methods.pyramid import Level, Pyramid

_ANGLE = math.radians(40)

_MOSTLY = 0.8  # of the smaller image must lie in the other's view, or a sliver would match by chance


def rotation(vector: np.ndarray) -> np.ndarray:
    """About the vector, by its length in radians."""
    angle = np.linalg.norm(vector)
    cross = np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def starts(pyramid: Pyramid, given: np.ndarray) -> list[np.ndarray]:
    """As given; with the centres of mass brought together; and from there, turned either way about each axis."""
    level = pyramid.levels[0]
    finest = pyramid.levels[-1]
    if 1 in finest.grid.shape and 1 in finest.moving_grid.shape:
        given = _into_one_plane(Grid(finest.grid.shape, given @ finest.grid.index_to_world), finest.moving_grid) @ given
    fixed, moving = known_masses(level)
    source = _centre_of_mass(fixed, level.grid)
    target = _centre_of_mass(moving, level.moving_grid)
    turns = [np.eye(3)]
    for axis, direction in enumerate((level.grid.axes / level.grid.spacing).T):
        if np.delete(level.grid.shape, axis).min() > 4:  # a slab only turns within its plane
            turns += [rotation(direction * angle) for angle in (_ANGLE, -_ANGLE)]
    return [given, *(taking(source, target, given[:3, :3] @ turn) for turn in turns)]


def known_masses(level: Level) -> tuple[Tensor, Tensor]:
    """The fixed and the moving image, with 0 where they are not known."""
    still = level.kernels.no_field(level.moving_grid.shape)
    moving_known = level.moving_coverage.seen_from(level.moving_grid, np.eye(4), still, level.kernels)
    return level.fixed * level.fixed_known, level.moving * moving_known


def taking(source: np.ndarray, target: np.ndarray, turn: np.ndarray) -> np.ndarray:
    """The matrix with this turn that takes one point to another."""
    matrix = np.eye(4)
    matrix[:3] = np.column_stack([turn, target - turn @ source])
    return matrix


def _into_one_plane(fixed: Grid, moving: Grid) -> np.ndarray:
    """The least move that lays one slice on another. Nothing in the images could show the way through the plane."""
    first, second = (np.cross(*np.delete(grid.axes.T, grid.shape.index(1), 0)) for grid in (fixed, moving))
    first, second = first / np.linalg.norm(first), math.copysign(1, first @ second) * second / np.linalg.norm(second)
    axis = np.cross(first, second)
    angle = math.atan2(np.linalg.norm(axis), first @ second)
    landing = fixed.centre + second * ((moving.centre - fixed.centre) @ second)
    return taking(fixed.centre, landing, rotation(axis / np.sinc(angle / np.pi)))


def _centre_of_mass(image: Tensor, grid: Grid) -> np.ndarray:
    profiles = [to_array(image.sum(others)) + 1e-9 for others in ((1, 2), (0, 2), (0, 1))]
    index = [np.average(np.arange(profile.size), weights=profile) for profile in profiles]
    return transform_points(grid.index_to_world, np.array(index))


def best_shift(level: Level, linear: np.ndarray, *, either_sign: bool) -> np.ndarray:
    """`linear`, after the shift of whole voxels that matches best."""
    kernels, grid = level.kernels, level.grid
    view = _covering(grid, level.moving_grid, linear)
    still = kernels.no_field(view.shape)
    moving = to_array(kernels.warp(level.moving, still, view.index_to_index(level.moving_grid, linear)))
    moving_known = to_array(level.moving_coverage.seen_from(view, linear, still, kernels))
    fixed = to_array(level.fixed)
    fixed_known = to_array(level.fixed_known)
    size = [fft.next_fast_len(a + b - 1, real=True) for a, b in zip(grid.shape, view.shape, strict=True)]
    left = [fft.rfftn((fixed_known * fixed**power)[::-1, ::-1, ::-1], size) for power in range(3)]
    right = [fft.rfftn(moving_known * moving**power, size) for power in range(3)]
    count, a, b, aa, bb, ab = (
        fft.irfftn(left[i] * right[j], size) for i, j in ((0, 0), (1, 0), (0, 1), (2, 0), (0, 2), (1, 1))
    )
    count = np.maximum(count, 1)
    spreads = np.maximum(aa - a * a / count, 0) * np.maximum(bb - b * b / count, 0)
    correlation = (ab - a * b / count) / (np.sqrt(spreads) + 1e-3 * count)
    seen = np.maximum(a / ((fixed * fixed_known).sum() + 1e-6), b / ((moving * moving_known).sum() + 1e-6))
    scores = (np.abs(correlation) if either_sign else correlation) * np.clip(seen / _MOSTLY, 0, 1) ** 2
    shift = np.eye(4)
    shift[:3, 3] = np.array(np.unravel_index(scores.argmax(), size)) + 1 - grid.shape
    return linear @ view.index_to_world @ shift @ grid.world_to_index


def _covering(fixed: Grid, moving: Grid, linear: np.ndarray) -> Grid:
    """Voxels like the fixed ones, over all of the moving image as `linear` brings it back."""
    matrix = moving.index_to_index(fixed, np.linalg.inv(linear))
    last = np.array(moving.shape) - 1
    middle = matrix[:3] @ [*(last / 2), 1]
    half = np.abs(matrix[:3, :3]) @ last / 2
    steps = np.rint(2 * half).astype(int)
    shift = np.eye(4)
    shift[:3, 3] = middle - steps / 2
    return Grid(tuple((steps + 1).tolist()), fixed.index_to_world @ shift)
