"""Trilinear interpolation in numpy alone, which is all that Slicer has. It takes a third of scipy's time."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from attgan.system.threads import in_parts

_PIECE = 16_000  # points, whose intermediates stay in the cache


def interpolate(images: Sequence[np.ndarray] | np.ndarray, indices: np.ndarray) -> np.ndarray:
    """Float64 values [image, ...] at indices [3, ...]. Beyond its bounds, an image keeps its edge values."""
    shape = np.array(images[0].shape)
    strides = np.array([shape[1] * shape[2], shape[2], 1]) * (shape > 1)
    voxels = [image.ravel() for image in images]
    places = indices.reshape(3, -1)
    found = np.empty((len(images), places.shape[1]))

    def fill(span: slice) -> None:
        for start in range(span.start, span.stop, _PIECE):
            piece = slice(start, min(start + _PIECE, span.stop))
            shares = places[:, piece].astype(float, order="C").clip(0, shape[:, None] - 1)
            with np.errstate(invalid="ignore"):  # NaN gives NaN
                corners = np.minimum(shares.astype(np.intp), np.maximum(shape[:, None] - 2, 0))
                shares -= corners
                first = corners[0] * strides[0] + corners[1] * strides[1] + corners[2] * strides[2]
                for image, out in zip(voxels, found, strict=True):
                    out[piece] = _blend(image, first, strides, shares)

    in_parts(fill, places.shape[1], 2 * _PIECE)
    return found.reshape(len(images), *indices.shape[1:])


def _blend(voxels: np.ndarray, first: np.ndarray, strides: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Along each axis in turn, between the voxels at `first` and those one stride on."""
    if not len(strides):
        return voxels.take(first, mode="clip").astype(float)
    near = _blend(voxels, first, strides[1:], shares[1:])
    if strides[0]:
        change = _blend(voxels[strides[0] :], first, strides[1:], shares[1:])
        change -= near
        change *= shares[0]
        near += change
    return near
