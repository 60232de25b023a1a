"""Opens folds by moving as few voxels as little as it can. `kernels.fused.fold_repair` is its quicker twin.

Cells that share no voxel are worked on at once. Their corners are held as [axis, 2, 2, 2, cell].
"""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np

from attgan.transforms.jacobian import least_determinant

OVERSHOOT, MARGIN = 1.5, 0.08  # a corner that is only just opened is closed again by the next one's move
LONGEST_MOVE = 0.5  # voxels
PATIENCE = 12  # tries, after which a cell is straightened
ROUNDS = 400
_CORNERS = np.indices((2, 2, 2))[..., None]
_NEIGHBOURS = np.indices((3, 3, 3)).reshape(3, -1, 1) - 1
_PIECE = 8000  # cells, which stay in the cache


def nudge_open(steps: np.ndarray, least: np.ndarray, floor: float, on_round: Callable[[], None]) -> None:
    """In place. Leaves no cells whose `least` determinant is below `floor`, unless some resist."""
    voxels = steps.reshape(3, -1)
    offsets = np.ravel_multi_index(tuple(_CORNERS), steps.shape[1:])
    tries = np.zeros(least.shape, np.uint8)
    suspects = np.array(np.nonzero(least < floor))
    for _ in range(ROUNDS):
        if not suspects.size:
            return
        on_round()
        parities = (suspects % 2).T @ (4, 2, 1)
        worked = []
        for parity in np.unique(parities):
            apart = suspects[:, parities == parity]
            for cells in np.array_split(apart, apart.shape[1] // _PIECE + 1, axis=1):
                places = np.ravel_multi_index(tuple(cells), steps.shape[1:]) + offsets
                corners = voxels.take(places, 1)
                is_bad = least_determinant(corners)[0, 0, 0] < floor
                if is_bad.any():
                    cells = cells[:, is_bad]
                    tries[tuple(cells)] = tried = (tries[tuple(cells)] + 1) % PATIENCE
                    voxels[:, places[..., is_bad]] = _opened(corners[..., is_bad], tried == 0, floor)
                    worked.append(cells)
        suspects = _around(np.concatenate(worked, 1), least.shape) if worked else suspects[:, :0]


def _around(cells: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The cells that share a voxel with these."""
    flat = np.sort(np.ravel_multi_index(tuple(cells[:, None] + _NEIGHBOURS), shape, "clip"), None)
    return np.array(np.unravel_index(flat[np.diff(flat, prepend=-1) > 0], shape))


def _opened(corners: np.ndarray, is_stuck: np.ndarray, floor: float) -> np.ndarray:
    if is_stuck.any():
        corners[..., is_stuck] = _straightened(corners[..., is_stuck])
    for corner in itertools.product((0, 1), repeat=3):
        _open_corner(corners, corner, floor)
    return corners


def _open_corner(corners: np.ndarray, corner: tuple[int, ...], floor: float) -> None:
    """Move the corner and its three neighbours in the cell along the gradient of its determinant."""
    i, j, k = corner
    here = corners[:, i, j, k]
    neighbours = corners[:, 1 - i, j, k], corners[:, i, 1 - j, k], corners[:, i, j, 1 - k]
    inward = np.array([1 - 2 * end for end in corner], np.float32)[:, None, None]
    edges = (np.array(neighbours) - here) * inward + np.eye(3, dtype=np.float32)[..., None]
    normals = np.cross(edges[[1, 2, 0]], edges[[2, 0, 1]], axis=1)
    lack = floor - (edges[0] * normals[0]).sum(0)
    pulls = normals * inward
    together = pulls.sum(0)
    steepness = np.square(pulls).sum((0, 1)) + np.square(together).sum(0) + 1e-9
    length = np.minimum((OVERSHOOT * lack + MARGIN) / steepness, LONGEST_MOVE / np.sqrt(steepness)) * (lack > -0.001)
    here -= together * length
    for neighbour, pull in zip(neighbours, pulls, strict=True):
        neighbour += pull * length


def _straightened(corners: np.ndarray) -> np.ndarray:
    """The nearest parallelepiped. That undoes a knot whose corners keep closing each other."""
    shapes = np.array([np.ones_like(_CORNERS[0]), *(1 - 2 * _CORNERS)])[..., 0]
    return np.einsum("sabc,sijk,vijkn->vabcn", shapes, shapes / 8, corners, optimize=True)
