"""Jacobian determinants of a field, relative to its transform's linear part.

In voxels of the field's own grid the determinant is the same as in the world, whatever the spacing and orientation.
"""

from __future__ import annotations

import itertools

import numpy as np

LEAST_JACOBIAN = 0.05


def as_slab(steps: np.ndarray) -> np.ndarray:
    """A single slice, doubled so that it has cells."""
    return np.broadcast_to(steps, (3, *(max(size, 2) for size in steps.shape[1:])))


def jacobian(steps: np.ndarray) -> np.ndarray:
    """The determinant at each voxel, from central differences. Good for a heatmap, but it can miss folds."""
    slopes = [np.gradient(steps, axis=axis) if steps.shape[axis] > 1 else np.zeros_like(steps) for axis in (1, 2, 3)]
    return _determinant(*_plus_identity(slopes))


def least_determinant(steps: np.ndarray) -> np.ndarray:
    """The least determinant among the eight corners of each cell of the trilinear map."""
    steps = as_slab(steps)
    edges = _plus_identity([np.diff(steps, axis=axis) for axis in (1, 2, 3)])
    least = np.full([size - 1 for size in steps.shape[1:]], np.inf, steps.dtype)
    for i, j, k in itertools.product((slice(None, -1), slice(1, None)), repeat=3):
        np.minimum(least, _determinant(edges[0][:, :, j, k], edges[1][:, i, :, k], edges[2][:, i, j, :]), out=least)
    return least


def count_folds(least: np.ndarray) -> int:
    """How many cells are turned inside out or flat at a corner, given `least_determinant`."""
    return int(least.size - np.count_nonzero(least > 0))


def _plus_identity(slopes: list[np.ndarray]) -> list[np.ndarray]:
    for axis, slope in enumerate(slopes):
        slope[axis] += 1
    return slopes


def _determinant(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])
