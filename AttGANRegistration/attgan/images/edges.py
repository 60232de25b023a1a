"""The orientation of an image's edges, in numpy, since an inspection must run without torch."""

from __future__ import annotations

import itertools
import math

import numpy as np

_FAINT = 0.3  # of the image's typical edge; one of this strength counts half


def edge_orientations(image: np.ndarray, spacing: np.ndarray, axes: list[int]) -> np.ndarray:
    """Channels whose products, summed, are 1 where two clear edges run the same way, and 0 on average by chance.

    They are 0 in flat regions, and beside NaN.
    """
    # By the voxel, thick slices' edges would drown the others; by the millimetre, they would vanish.
    lengths = np.sqrt(spacing / spacing[axes].min())
    normals = np.stack([np.gradient(image, axis=axis) / float(lengths[axis]) for axis in axes])
    normals = np.where(np.isfinite(normals.sum(0)), normals, np.float32(0))
    squares = np.einsum("c...,c...->...", normals, normals)
    strengths = np.sqrt(squares)
    weights = np.sqrt(strengths)  # so that it does not matter how much flat background there is
    faint = _FAINT * float((strengths * weights).sum()) / (float(weights.sum()) + 1e-9)
    count = len(axes)
    normals *= (count / (count - 1)) ** 0.25 / np.sqrt(squares + (faint**2 + 1e-12))
    along = np.square(normals)
    crossed = [math.sqrt(2) * first * second for first, second in itertools.combinations(normals, 2)]
    return np.stack([*(along - along.mean(0)), *crossed])
