"""Jacobian determinants of a field, relative to its transform's linear part.

In voxels of the field's own grid the determinant is the same as in the world, whatever the spacing and orientation.
"""

from __future__ import annotations

import itertools
import math

import numpy as np

from attgan.system.twins import has_a_twin

LEAST_JACOBIAN = 0.05
JACOBIAN_MEANING = "Above 1, the structure is larger in the moving image; below 1, it is larger in the fixed image."
_PIECE = 64_000  # cells. Their edges stay in the cache; with fewer, threads would mostly wait for Python's lock.


def as_slab(steps: np.ndarray) -> np.ndarray:
    """A single slice, doubled so that it has cells."""
    return np.broadcast_to(steps, (3, *(max(size, 2) for size in steps.shape[1:4]), *steps.shape[4:]))


def jacobian(steps: np.ndarray) -> np.ndarray:
    """The determinant at each voxel, from central differences. Good for a heatmap, but it can miss folds."""
    slopes = [np.gradient(steps, axis=axis) if steps.shape[axis] > 1 else np.zeros_like(steps) for axis in (1, 2, 3)]
    a, b, c = _plus_identity(slopes)
    return _dot(a, _cross(b, c))


@has_a_twin
def least_determinant(steps: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """The least determinant among the eight corners of each cell of the trilinear map.

    A field that is `mirrored` as a whole has its sign taken off, so that its folds are negative too.
    Several fields can be stacked along a last axis.
    """
    steps = as_slab(steps)
    # numpy is quickest on one long run, in which a cell's other corners lie so many places on.
    flat = steps.reshape(3, steps[0].size)
    plane, row, column = (math.prod(steps.shape[axis:]) for axis in (2, 3, 4))
    least = np.empty((steps.shape[1] - 1, *steps.shape[2:]), steps.dtype)
    cells = least.reshape(-1)[: least.size - row - column]

    def edges(axis: int, start: int, count: int) -> np.ndarray:
        end = start + (plane, row, column)[axis]
        found: np.ndarray = flat[:, end : end + count] - flat[:, start : start + count]
        found[axis] += 1
        return -found if mirrored and not axis else found

    piece = max(_PIECE, row)
    for start in range(0, len(cells), piece):
        out = cells[start : start + piece]
        out[:] = np.inf
        count = len(out)
        a = edges(0, start, count + row + column)
        for first in (start, start + plane):
            b, c = edges(1, first, count + column), edges(2, first, count + row)
            for j, k in itertools.product((0, row), (0, column)):
                normal = _cross(b[:, k : k + count], c[:, j : j + count])
                np.minimum(out, _dot(a[:, j + k : j + k + count], normal), out=out)
    return least[:, :-1, :-1]


def count_folds(least: np.ndarray) -> int:
    """How many cells are turned inside out or flat at a corner, given `least_determinant`."""
    return int(least.size - np.count_nonzero(least > 0))


def _plus_identity(slopes: list[np.ndarray]) -> list[np.ndarray]:
    for axis, slope in enumerate(slopes):
        slope[axis] += 1
    return slopes


def _cross(b: np.ndarray, c: np.ndarray) -> list[np.ndarray]:
    return [b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]]


def _dot(a: np.ndarray, b: list[np.ndarray]) -> np.ndarray:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
