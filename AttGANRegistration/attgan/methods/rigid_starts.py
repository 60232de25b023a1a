"""Where the rigid search begins."""

from __future__ import annotations

import math

import numpy as np
from torch import Tensor

from attgan.geometry import Grid, transform_points
from attgan.kernels.bridge import to_array
from attgan.methods.pair import Level, Pair

_ANGLE = math.radians(40)


def rotation(vector: np.ndarray) -> np.ndarray:
    """About the vector, by its length in radians."""
    angle, cross = np.linalg.norm(vector), np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


def starts(pair: Pair, given: np.ndarray) -> list[np.ndarray]:
    """As given; with the centres of mass brought together; and from there, turned either way about each axis."""
    level, finest = pair.levels[0], pair.levels[-1]
    if 1 in finest.grid.shape and 1 in finest.moving_grid.shape:
        given = _into_one_plane(Grid(finest.grid.shape, given @ finest.grid.index_to_world), finest.moving_grid) @ given
    fixed, moving = known_masses(level)
    source, target = _centre_of_mass(fixed, level.grid), _centre_of_mass(moving, level.moving_grid)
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
