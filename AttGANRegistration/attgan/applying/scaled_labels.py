"""Label maps that were stored with a scale factor, so that 4 reads as 3.9988. Only their values are needed to tell."""

from __future__ import annotations

import numpy as np

_ROUNDING = 0.002
_NEAR_SHARE, _NEAR = 0.001, 0.1  # of the largest label, and at most
_FINE_STEPS, _COARSE_STEPS = 32767, (255, 254, 127)  # over which writers spread the values in 16 bits, and in 8
_AMBIGUOUS = 0.45
_FIRST_LOOK = 100_000  # voxels


def whole_numbers(values: np.ndarray) -> np.ndarray:
    """The labels, still as floats, if these are scaled ones. Or else the very same array."""
    if values.dtype.kind != "f":
        return values
    # A sample shows most images for what they are, and spares sorting them.
    for part in (values.flat[:: values.size // _FIRST_LOOK + 1], values):
        levels = np.unique(part).astype(float)
        levels = levels[np.isfinite(levels)]
        if (np.diff(np.rint(levels)) == 0).any():  # Scaling gives a label one value, and interpolation gives it many.
            return values
    return np.rint(values) + 0 if _are_scaled(levels) else values  # The sum turns -0 into 0.


def smallest_integers(whole: np.ndarray) -> np.ndarray:
    """As uint8, int16 or int32. The very same array if none of them holds it."""
    lowest, highest = float(whole.min()), float(whole.max())
    for dtype in ("uint8", "int16", "int32"):
        if np.iinfo(dtype).min <= lowest and highest <= np.iinfo(dtype).max:
            return whole.astype(dtype)
    return whole


def off_value(values: np.ndarray) -> float:
    """What 0 reads as in a mask: the value nearest to it, if a scale factor explains the rest."""
    known = values[np.isfinite(values)] if values.dtype.kind == "f" else np.zeros(0)
    if not known.size:
        return 0
    sizes = np.abs(known)
    return known[sizes.argmin()] if sizes.min() < min(sizes.max() / _FINE_STEPS, _AMBIGUOUS) else 0


def _are_scaled(levels: np.ndarray) -> bool:
    misses = np.abs(levels - np.rint(levels))
    if not misses.any():
        return False
    miss, largest = misses.max(), np.abs(levels).max()
    if miss <= min(_ROUNDING + largest / _FINE_STEPS / 2, _AMBIGUOUS):
        return True
    near = min(_NEAR_SHARE * largest, _NEAR)
    for step in (np.ptp(levels) / count for count in _COARSE_STEPS if len(levels) > 2):
        stored = (levels - levels[0]) / step
        if np.abs(stored - np.rint(stored)).max() < _ROUNDING:
            # The ends stay whole. With a step of 1 or more, several labels share a stored value.
            return bool(step < 1 and miss <= step / 2 + _ROUNDING and misses[[0, -1]].max() <= near)
    return bool(miss <= near)
