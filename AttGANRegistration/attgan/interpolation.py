"""scipy's interpolation at scattered points, on all cores."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from attgan.cores import in_parts

_WORTH_A_THREAD = 10_000  # points


def interpolate(images: Sequence[np.ndarray] | np.ndarray, indices: np.ndarray, order: int, mode: str) -> np.ndarray:
    """Float64 values [image, ...] at indices [3, ...]. Above order 1, the images hold spline coefficients."""
    flat = indices.reshape(3, -1)
    found = np.empty((len(images), flat.shape[1]))

    def fill(span: slice) -> None:
        for image, out in zip(images, found, strict=True):
            ndimage.map_coordinates(image, flat[:, span], out[span], order, mode, prefilter=False)

    in_parts(fill, flat.shape[1], _WORTH_A_THREAD)
    return found.reshape(len(images), *indices.shape[1:])
