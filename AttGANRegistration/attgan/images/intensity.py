"""Robust scaling of intensities to 0..1."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Volume

AIR_HU = -1000.0
_AIR = (-1100, -900)


def scale_intensities(volume: Volume, limits: tuple[float, float] | None = None, ceiling: float = 1) -> Volume:
    """Scale to 0..1 whatever the units. Outliers are clipped at `ceiling`; what is not finite is left as NaN."""
    low, high = limits or intensity_range(volume)
    array = np.subtract(volume.array, low, dtype=np.float32, order="C")
    array /= high - low
    if volume.array.dtype.kind == "f":
        array[np.isinf(array)] = np.nan
    return Volume(array.clip(0, ceiling, out=array), volume.grid, volume.name)


def is_padded_ct(values: np.ndarray) -> bool:
    """CT scanners pad the corners of their field of view with a value far below air."""
    if not np.nanmin(values) <= _AIR[0]:
        return False
    padding = np.count_nonzero(values <= _AIR[0])
    unpadded = np.count_nonzero(values > _AIR[0])
    return bool(np.count_nonzero(values < _AIR[1]) - padding > 0.05 * unpadded)


def intensity_range(volume: Volume) -> tuple[float, float]:
    values = volume.array
    ordered = (values[np.isfinite(values)] if values.dtype.kind == "f" else values).astype(np.float32).ravel("K")
    ordered.sort()
    if not ordered.size or ordered[0] == ordered[-1]:
        raise InputError(f"{volume.name or 'an image'} is blank: every voxel has the same value, or none")

    def above(level: float) -> np.ndarray:
        return ordered[np.searchsorted(ordered, np.float32(level), "right") :]

    def quantile(values: np.ndarray, share: float) -> float:
        return float(values[round(share * (values.size - 1))])

    low = quantile(above(_AIR[0]) if is_padded_ct(ordered) else ordered, 0.005)
    # The top is taken among the rest, so it does not depend on how much background there is.
    return (low, quantile(above(low), 0.995)) if low < ordered[-1] else (float(ordered[0]), low)
