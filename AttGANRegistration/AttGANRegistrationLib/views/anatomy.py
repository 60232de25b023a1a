"""Tells the anatomy in an image from the emptiness around it."""

from __future__ import annotations

import numpy as np
import slicer
from scipy import ndimage

from attgan.geometry import Grid
from AttGANRegistrationLib.views.voxels import sample_of, values_on

_MOST_VOXELS_ACROSS = 160
_FAINTEST_TISSUE = 0.06  # of the image's range


def within_anatomy(images: list[slicer.vtkMRMLVolumeNode], grid: Grid) -> np.ndarray:
    """Where any of the images has anatomy. It is found on a coarser grid if this one is large."""
    steps = np.ceil(np.array(grid.shape) / _MOST_VOXELS_ACROSS).astype(int)
    coarse = Grid(tuple(np.ceil(grid.shape / steps).astype(int).tolist()), grid.index_to_world @ np.diag([*steps, 1]))
    found = np.any([_enclosed(values_on(image, coarse)) for image in images], 0)
    for axis, (size, step) in enumerate(zip(grid.shape, steps, strict=True)):
        found = found.take((np.arange(size) + step // 2) // step, axis, mode="clip")
    return found


def _enclosed(image: np.ndarray) -> np.ndarray:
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
