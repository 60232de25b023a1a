"""Where the images move. Only that region is registered, and the field fades out at its edge."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.kernels.bridge import to_array
from attgan.methods.fcnet.axes import along_axes, blur_matrix, spread_over

# In working pixels. The limit is low and the margin wide, since a weak right ventricle lies beside a strong left one.
_SMOOTHING, _MARGIN, _FADE = 8, 22, 10
_LEAST_CHANGE = 0.2  # of the greatest


@dataclass(frozen=True)
class Region:
    """A box within the last axes of the images. `fades` gives each axis a weight that is 0 where the box is a cut."""

    box: tuple[slice, ...]
    fades: tuple[np.ndarray, ...]

    def crop(self, images: Tensor) -> Tensor:
        return images[(slice(None),) * (images.ndim - len(self.box)) + self.box].contiguous()

    def fades_at(self, places: list[np.ndarray]) -> list[np.ndarray]:
        return [np.interp(along, np.arange(len(fade)), fade) for along, fade in zip(places, self.fades, strict=True)]


def moving_region(frames: Tensor, weight: Tensor, pixel: np.ndarray) -> Region:
    """Of frames shaped [frame, part, *shape]. `pixel` is the working pixel, in voxels along each axis of the shape."""
    shape, device = frames.shape[2:], frames.device
    places = [spread_over(size, 2 * step) for size, step in zip(shape, pixel, strict=True)]
    reduce = [blur_matrix(*axis, device) for axis in zip(places, shape, pixel, strict=True)]
    small = along_axes(frames, reduce)  # noise averages out
    change = ((small - small.mean(0)).square().mean(0).sqrt() * along_axes(weight, reduce)).mean(0)
    blur = [blur_matrix(np.arange(len(along)), len(along), _SMOOTHING / 2, device) for along in places]
    energy = to_array(along_axes(change, blur))
    moves = np.nonzero(energy >= energy.min() + _LEAST_CHANGE * np.ptp(energy))

    box, fades = [], []
    for along, used, size, step in zip(places, moves, shape, pixel, strict=True):
        start = max(int(along[used.min()] - _MARGIN * step), 0)
        stop = min(int(along[used.max()] + _MARGIN * step) + 2, size)
        # A cut just inside the image would save nothing, and hold still what lies at the border.
        start, stop = start if start > _FADE * step else 0, stop if stop < size - _FADE * step else size
        index = np.arange(start, stop)
        from_cut = np.minimum(index - start if start else np.inf, stop - 1 - index if stop < size else np.inf)
        box.append(slice(start, stop))
        fades.append(np.sin(np.pi / 2 * np.minimum(from_cut / (_FADE * step), np.ones(len(index)))) ** 2)
    return Region(tuple(box), tuple(fades))
