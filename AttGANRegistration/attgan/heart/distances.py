"""A structure as a signed distance, which can be moved and blended without making new labels."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

UNION = 0  # no structure has this label
Distances = dict[int, np.ndarray]
"""The signed distance of each label, and of their `UNION`."""
_ABSENT = np.float32(-1e4)  # the distance in a slice that has none of the structure
_SMOOTHING = 1.0  # voxels
_GREATEST_CORRECTION = 0.45  # voxels: under a half, so that no voxel changes sides


def signed_distance(mask: np.ndarray, spacing: np.ndarray, across: int | None) -> np.ndarray:
    """Positive inside, in units of the finest spacing. With an axis `across` slices, each slice stands alone."""
    if across is None:
        return _smooth_distance(mask, spacing)
    slices = [_smooth_distance(part, np.delete(spacing, across)) for part in np.moveaxis(mask, across, 0)]
    return np.stack(slices, across)


def nearest(distances: Distances) -> np.ndarray:
    """The label map. The union says where there is any structure, so those that touch leave no gap."""
    first, *others = (label for label in distances if label != UNION)
    found = np.full(distances[UNION].shape, first)
    best = distances[first]
    for label in others:
        np.putmask(found, distances[label] > best, label)
        best = np.maximum(best, distances[label])
    return found * (distances[UNION] > 0)


def _smooth_distance(mask: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    if not mask.any() or mask.all():
        return np.where(mask, -_ABSENT, _ABSENT)
    inside, outside = (ndimage.distance_transform_edt(side, spacing / spacing.min()) for side in (mask, ~mask))
    raw = np.where(mask, inside - 0.5, 0.5 - outside).astype(np.float32)
    # One blur takes the voxels' steps off the border, but shrinks what is round. Blurring what it took, and adding
    # that back, undoes the shrinking.
    blurred = ndimage.gaussian_filter(raw, _SMOOTHING, mode="nearest")
    smooth = 2 * blurred - ndimage.gaussian_filter(blurred, _SMOOTHING, mode="nearest")
    # What is one voxel thin has nothing but steps, and would be smoothed away.
    thin = ndimage.maximum_filter((ndimage.grey_opening(mask, 2) != mask) | (ndimage.grey_closing(mask, 2) != mask), 3)
    return np.where(thin, raw, raw + (smooth - raw).clip(-_GREATEST_CORRECTION, _GREATEST_CORRECTION))
