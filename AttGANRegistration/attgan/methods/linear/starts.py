"""Where the rigid search begins: centres of mass, turns, and the shift at which most edges agree."""

from __future__ import annotations

import itertools
import math
from functools import cache

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from attgan.geometry import Grid, at_right_angles, transform_points
from attgan.kernels.bridge import to_array
from attgan.methods.metrics.edges import edge_normals, long_axes, orientations
from attgan.methods.pyramid import Level

_THINNEST = 5  # voxels; a thinner slab turns only within its plane
_TURNS_IN_A_PLANE = 12


def rotation(vector: np.ndarray) -> np.ndarray:
    """About the vector, by its length in radians."""
    angle = math.hypot(*vector) or 1  # without a turn, any will do
    x, y, z = vector
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + math.sin(angle) / angle * cross + 2 * (math.sin(angle / 2) / angle) ** 2 * cross @ cross


def in_reach(finest: Level, given: np.ndarray) -> np.ndarray:
    """`given`; but of two single slices, with one laid on the other."""
    if 1 in finest.grid.shape and 1 in finest.moving_grid.shape:
        return _into_one_plane(Grid(finest.grid.shape, given @ finest.grid.index_to_world), finest.moving_grid) @ given
    return given


def centred(level: Level, given: np.ndarray) -> np.ndarray:
    """With the centres of mass brought together."""
    fixed, moving = known_masses(level)
    return taking(centre_of_mass(fixed, level.grid), centre_of_mass(moving, level.moving_grid), given[:3, :3])


def turned(level: Level, start: np.ndarray) -> list[np.ndarray]:
    """`start` after each turn by right angles, which is what headers get wrong, and after those half way between."""
    grid = level.grid
    axes = grid.axes / grid.spacing
    if min(grid.shape) < _THINNEST:
        normal = axes[:, np.argmin(grid.shape)]
        turns = [rotation(normal * 2 * np.pi * step / _TURNS_IN_A_PLANE) for step in range(1, _TURNS_IN_A_PLANE)]
    else:
        turns = [axes @ turn @ axes.T for turn in _turns_in_space()]
    pivot = centre_of_mass(known_masses(level)[0], grid)
    return [start @ taking(pivot, pivot, turn) for turn in turns]


@cache
def _turns_in_space() -> list[np.ndarray]:
    """No turn at all lies over 45 degrees from one of these, or from none."""
    orders = itertools.permutations(np.eye(3))
    square = [np.array(order) * signs for order in orders for signs in itertools.product((1, -1), repeat=3)]
    square = [turn for turn in square if np.linalg.det(turn) > 0]
    tilts = [rotation(sign * axis * np.pi / 4) for axis in np.eye(3) for sign in (1, -1)]
    golden = (1 + math.sqrt(5)) / 2
    fifth = rotation(np.array([0, 1, golden]) / math.hypot(1, golden) * 2 * np.pi / 5)
    # A cube's turns that keep its inner tetrahedron, times a fifth of a turn, are those of an icosahedron.
    even = [turn for turn in square if np.linalg.det(np.abs(turn)) > 0]
    return [*square[1:], *tilts, *(np.linalg.matrix_power(fifth, it) @ turn for it in range(1, 5) for turn in even)]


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


def without_stretch(linear: np.ndarray, pivot: np.ndarray) -> np.ndarray:
    """The nearest rigid matrix, which takes the pivot to the same place."""
    return taking(pivot, transform_points(linear, pivot), at_right_angles(linear[:3, :3]))


def _into_one_plane(fixed: Grid, moving: Grid) -> np.ndarray:
    """The least move that lays one slice on another. Nothing in the images could show the way through the plane."""
    first, second = (np.cross(*np.delete(grid.axes.T, grid.shape.index(1), 0)) for grid in (fixed, moving))
    first, second = first / np.linalg.norm(first), math.copysign(1, first @ second) * second / np.linalg.norm(second)
    axis = np.cross(first, second)
    angle = math.atan2(np.linalg.norm(axis), first @ second)
    landing = fixed.centre + second * ((moving.centre - fixed.centre) @ second)
    return taking(fixed.centre, landing, rotation(axis / np.sinc(angle / np.pi)))


def centre_of_mass(image: Tensor, grid: Grid) -> np.ndarray:
    profiles = [to_array(image.sum(others)) + 1e-9 for others in ((1, 2), (0, 2), (0, 1))]
    index = [np.average(np.arange(profile.size), weights=profile) for profile in profiles]
    return transform_points(grid.index_to_world, np.array(index))


class ShiftSearch:
    """Tries every shift of whole voxels at once, by Fourier transforms."""

    def __init__(self, level: Level) -> None:
        self._level = level
        self._fixed = self._orientations(level.fixed, level.fixed_known).flip(1, 2, 3)
        self._spectra: dict[tuple[int, ...], Tensor] = {}

    def __call__(self, linear: np.ndarray) -> tuple[float, np.ndarray]:
        """The sum of the edges' agreement at the best shift, and `linear` after that shift."""
        level = self._level
        kernels, grid = level.kernels, level.grid
        view = _covering(grid, level.moving_grid, linear)
        still = kernels.no_field(view.shape)
        moving = kernels.warp(level.moving, still, view.index_to_index(level.moving_grid, linear))
        edges = self._orientations(moving, level.moving_coverage.seen_from(view, linear, still, kernels))
        # Shifts that leave less than half of the shorter side in the overlap are not tried, which saves much padding.
        least = np.minimum(grid.shape, view.shape) // 2
        span = np.add(grid.shape, view.shape) - 1
        size = tuple(next_fast_len(int(it), real=True) for it in span - least)
        if size not in self._spectra:
            self._spectra[size] = torch.fft.rfftn(self._fixed, size)
        sums = to_array(torch.fft.irfftn(torch.fft.rfftn(edges, size).mul_(self._spectra[size]).sum(0), size))
        sums = sums[tuple(map(slice, least, span - least))]
        shift = np.eye(4)
        shift[:3, 3] = np.array(np.unravel_index(sums.argmax(), sums.shape)) + least + 1 - grid.shape
        return float(sums.max()), linear @ view.index_to_world @ shift @ grid.world_to_index

    def _orientations(self, image: Tensor, known: Tensor) -> Tensor:
        """On the host: the sizes differ from turn to turn, and a GPU would plan a transform for each."""
        level = self._level
        return orientations(edge_normals(image, known, level.kernels), long_axes(level.grid.shape)).cpu()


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
