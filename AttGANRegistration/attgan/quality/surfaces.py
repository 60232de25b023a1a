"""Distances between the surfaces of two masks."""

from __future__ import annotations

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree


def surface(mask: np.ndarray) -> np.ndarray:
    """The voxels that share a face with one outside the mask. A cut by the array's border is no surface."""
    return mask & ~ndimage.binary_erosion(mask, border_value=1)


def surface_distances(first: np.ndarray, second: np.ndarray, axes: np.ndarray) -> tuple[float, float, float] | None:
    """HD95, the mean and the greatest distance, on a grid with these `axes`. None if either mask has no surface."""
    skins = surface(first), surface(second)
    if not (skins[0].any() and skins[1].any()):
        return None
    gaps = []
    for start, target in (skins, skins[::-1]):
        tree = KDTree(np.argwhere(target) @ axes.T, balanced_tree=False, compact_nodes=False)
        apart = tree.query(np.argwhere(start & ~target) @ axes.T)[0]
        gaps.append(np.pad(apart, (0, int(np.count_nonzero(start & target)))))
    both = np.concatenate(gaps)
    return float(max(np.percentile(gap, 95) for gap in gaps)), float(both.mean()), float(both.max())
