"""What a mask encloses."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage


def without_holes(mask: np.ndarray, axes: Sequence[int] = (0, 1, 2)) -> np.ndarray:
    """With all that has no way out along these axes. `ndimage.binary_fill_holes` takes several times as long."""
    neighbours = ndimage.generate_binary_structure(3, 1)
    for axis in {0, 1, 2} - set(axes):
        neighbours.swapaxes(0, axis)[[0, 2]] = False
    parts, count = ndimage.label(~mask, neighbours)
    is_kept = np.ones(count + 1, bool)
    for axis in axes:
        is_kept[parts.take([0, -1], axis)] = False
    is_kept[0] = True
    return is_kept[parts]
