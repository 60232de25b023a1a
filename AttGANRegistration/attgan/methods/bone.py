"""Bone, found in a CT by its Hounsfield units."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Volume
from attgan.intensity import is_ct

_MUSCLE, _SOFT = 60, 300  # HU; soft tissue lies within this much of water
_ABOVE_MUSCLE, _RAMP = 90, 100


def bone_of(image: Volume) -> Volume | None:
    """From 0 to 1; None unless the image is a CT. A cone-beam scan whose units are too high gets a higher threshold."""
    if not is_ct(image):
        return None
    some = image.array[::3, ::3, ::3]
    soft = some[np.abs(some) < _SOFT]
    least = max(_MUSCLE, np.percentile(soft, 75) if soft.size else 0) + _ABOVE_MUSCLE
    shares = np.subtract(image.array, least, dtype=np.float32)
    shares /= _RAMP
    return Volume(np.fmax(shares, 0, out=shares).clip(max=1, out=shares), image.grid)
