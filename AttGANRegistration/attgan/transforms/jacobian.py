"""Jacobian determinants of a field, relative to its transform's linear part.

In voxels of the field's own grid the determinant is the same as in the world, whatever the spacing and orientation.
"""

from __future__ import annotations

import itertools

import numpy as np

LEAST_JACOBIAN = 0.05
JACOBIAN_MEANING = "Above 1, the structure is larger in the moving image; below 1, it is larger in the fixed image."
_ENDS = (slice(None, -1), slice(1, None))


def as_slab(steps: np.ndarray) -> np.ndarray:
    """A single slice, doubled so that it has cells."""
    return np.broadcast_to(steps, (3, *(max(size, 2) for size in steps.shape[1:4]), *steps.shape[4:]))


def jacobian(steps: np.ndarray) -> np.ndarray:
    """The determinant at each voxel, from central differences. Good for a heatmap, but it can miss folds."""
    slopes = [np.gradient(steps, axis=axis) if steps.shape[axis] > 1 else np.zeros_like(steps) for axis in (1, 2, 3)]
    a, b, c = _plus_identity(slopes)
    return _dot(a, _cross(b, c))


def least_determinant(steps: np.ndarray, mirrored: bool = False) -> np.ndarray:
    """The least determinant among the eight corners of each cell of the trilinear map.

    A field that is `mirrored` as a whole has its sign taken off, so that its folds are negative too.
    Several fields can be stacked along a last axis.
    """
    steps = as_slab(steps)
    edges = _plus_identity([np.diff(steps, axis=axis) for axis in (1, 2, 3)])
    if mirrored:
        edges[0] *= -1
    least = np.full(edges[0][0, :, 1:, 1:].shape, np.inf, steps.dtype)
    for j, k in itertools.product(_ENDS, repeat=2):
        normal = _cross(edges[1][:, :, :, k], edges[2][:, :, j])
        for i in _ENDS:
            np.minimum(least, _dot(edges[0][:, :, j, k], [part[i] for part in normal]), out=least)
    return least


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
