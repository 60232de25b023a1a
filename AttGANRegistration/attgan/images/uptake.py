"""Whether the frames of a sequence differ by contrast uptake, and not by motion."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid
from attgan.images.cine import Cine, slice_axis

# In pixels, of which a slice is reduced to about so many across.
_ACROSS, _BLUR, _TEXTURE, _NEAR, _REACH = 128, 0.6, 1.2, 2, 5
_STRONG = 0.1  # of the greatest squared change
_OUTLIERS = 20
_ENOUGH_FRAMES = 6
_SAMPLE = 30_000


class Uptake(NamedTuple):
    """Of the strong changes between two frames. Each is 1 at most."""

    change_of_one_sign: float  # hearts reach 0.85
    texture_in_place: float  # around the changes
    change_beyond_neighbours: float  # what no motion could bring there; hearts reach 0.15

    @property
    def is_plain(self) -> bool:
        return self.change_beyond_neighbours > 0.35 or (self.change_of_one_sign > 0.95 and self.texture_in_place > 0.4)


def telling_pair(cine: Cine) -> np.ndarray:
    """An early frame and one that differs much from it, at one gain, and NaN where either is blank or missing.

    A cine's first frame is often brighter, and any one may be spoilt, so with enough frames those are passed over.
    """
    spare = int(len(cine) >= _ENOUGH_FRAMES)
    sample = cine.frames.reshape(len(cine), -1)[:, :: cine.frames[0].size // _SAMPLE | 1]
    sample = np.nan_to_num(sample.astype(float), posinf=0, neginf=0)
    darkest = sample.min()
    sample -= darkest
    lit = sample[spare] > sample[spare].mean()
    gains = np.median(sample[:, lit] / sample[spare, lit], 1) if lit.any() else np.ones(len(cine))
    gains[gains == 0] = 1
    other = np.square(sample / gains[:, None] - sample[spare]).sum(1).argsort()[-1 - spare]
    pair = ((cine.frames[[spare, other]] - darkest) / gains[[spare, other], None, None, None]).astype(np.float32)
    pair[:, ~np.isfinite(pair).all(0)] = np.nan
    if (across := slice_axis(cine.grid)) is not None:
        slices = np.moveaxis(pair, 1 + across, 0)
        slices[(np.ptp(slices, (2, 3)) == 0).any(1)] = np.nan
    return pair


def measure_uptake(pair: np.ndarray, grid: Grid) -> Uptake:
    """Of a `telling_pair`."""
    axes = tuple(axis for axis in range(3) if axis != slice_axis(grid))
    pixel = max(grid.spacing[axis] * grid.shape[axis] for axis in axes) / _ACROSS
    steps = [max(round(pixel / grid.spacing[axis]), 1) if axis in axes else 1 for axis in range(3)]
    pair = np.nan_to_num(pair)
    pair /= np.abs(pair).max() or 1
    sigmas = [_BLUR * steps[axis] for axis in axes]
    kept = tuple(slice(None, None, step) for step in steps)
    first, second = (ndimage.gaussian_filter(frame, sigmas, axes=axes)[kept] for frame in pair)
    change = second - first
    energy = np.square(change)
    if not energy.any():
        return Uptake(0, 0, 0)
    strong = energy >= _STRONG * np.sort(energy, None)[-min(_OUTLIERS, energy.size) :].min()
    total = energy[strong].sum()
    near = ndimage.maximum_filter(strong, 2 * _NEAR + 1, axes=axes)
    before, after = ((image - ndimage.gaussian_filter(image, _TEXTURE, axes=axes))[near] for image in (first, second))
    shared = np.minimum(np.abs(before), np.abs(after))
    beyond = np.maximum(_beyond(first, second, axes), _beyond(second, first, axes))
    return Uptake(
        float(abs((energy * np.sign(change))[strong].sum()) / total),
        float(np.sign(before * after) @ shared / (shared.sum() or 1)),
        float(np.square(beyond[strong]).sum() / total),
    )


def _beyond(image: np.ndarray, other: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """How far each value lies outside those that the other image has nearby."""
    least = ndimage.minimum_filter(other, 2 * _REACH + 1, axes=axes)
    greatest = ndimage.maximum_filter(other, 2 * _REACH + 1, axes=axes)
    return np.abs(image - image.clip(least, greatest))
