"""Tells the anatomy in an image from the emptiness around it."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from AttGANRegistrationLib.views.voxels import sample_of

_FAINTEST_TISSUE = 0.06  # of the image's range


def within_anatomy(image: np.ndarray) -> np.ndarray:
    """True for tissue, and for what lies between tissue along two axes, such as a lung or a ventricle."""
    low, high = np.quantile(sample_of(image), (0.01, 0.995))
    if low == high:
        return np.ones(image.shape, bool)
    bright = (image > low + _FAINTEST_TISSUE * (high - low)).view(np.uint8)
    # Without specks of noise, and with a margin of one voxel on each side.
    tissue = ndimage.maximum_filter(ndimage.minimum_filter(bright, 2), 4, origin=-1)
    enclosing_axes = np.zeros_like(tissue)
    for axis in range(3):
        from_behind = np.flip(np.maximum.accumulate(np.flip(tissue, axis), axis), axis)
        enclosing_axes += np.maximum.accumulate(tissue, axis) & from_behind
    return enclosing_axes >= 2 if tissue.any() else np.ones(image.shape, bool)
