"""Whether voxels are in Hounsfield units, for an image whose file does not name its modality."""

from __future__ import annotations

import numpy as np

from attgan.images.intensity import is_padded_ct

AIR_RANGE = (-1100, -900)
_BELOW_AIR = (-1400, -1200)  # empty in a CT, whose padding lies lower still
_GAS = (-1100, -700)
_ABOVE_GAS = (-450, -200)
_BELOW_FAT, _FAT, _ABOVE_FAT = -170, -100, -40
_SOFT_TISSUE = (20, 160)  # from white matter to an enhanced liver
_PLAIN_TISSUE = 80  # the most without contrast agent
_BONE = 400
_WIDTH = 30  # of one tissue's values
_MOST_SAMPLED = 64  # along an axis


def in_hounsfield_units(values: np.ndarray) -> bool:
    """By air between padding and body, or by the tissues. Magnitude images and counts are never negative."""
    if values.dtype.kind not in "if" or not np.fmin.reduce(values, None) < 0:
        return False
    sample = values[tuple(slice(None, None, -(-size // _MOST_SAMPLED)) for size in values.shape)]
    middle = sample[tuple(slice(size // 4, size - size // 4) for size in sample.shape)]
    sample, middle = (part[np.isfinite(part)].astype(np.float32) for part in (sample, middle))
    return bool(sample.size) and (_shows_padded_air(sample) or _shows_tissues(sample, middle))


def _shows_padded_air(sample: np.ndarray) -> bool:
    """A phase image has values like air's too, but as many just below them."""
    return is_padded_ct(sample) and _share(sample, *AIR_RANGE) > 4 * _share(sample, *_BELOW_AIR)


def _shows_tissues(sample: np.ndarray, middle: np.ndarray) -> bool:
    """Soft tissue, and a second sign. Fat and gas each end abruptly, where a difference image tails off."""
    body = sample[sample > _BELOW_FAT]
    peak = _soft_tissue_peak(body)
    # Around the body, the noise of an MR image can have the values of soft tissue.
    if peak is None or _near(middle, peak) < _near(sample, peak) / 4:
        return False
    if _near(sample, _FAT) > max(0.002, _near(sample, _ABOVE_FAT) / 2, 4 * _near(sample, _BELOW_FAT)):
        return True
    if _share(sample, *_GAS) > max(_share(sample, *_ABOVE_GAS) / 2, 4 * _share(sample, *_BELOW_AIR)):
        return True
    bone = _share(sample, max(_BONE, 5 * peak), np.inf)
    below_fat = _share(sample, -np.inf, _BELOW_FAT)
    ends_in_gas = _GAS[0] <= sample.min() <= _GAS[1]
    stands_apart = _near(sample, peak) > 5 * _near(sample, peak + 3 * _WIDTH)
    if bone > 0.001 and stands_apart and (ends_in_gas or bone > 3 * below_fat):
        return True
    return peak <= _PLAIN_TISSUE and _near(sample, peak) > 0.7 and bool(sample.min() > _ABOVE_FAT)  # brain alone


def _soft_tissue_peak(body: np.ndarray) -> float | None:
    """None unless there is a narrow one in its place. That of a difference, a phase or z-scores lies at 0."""
    level = max(range(_ABOVE_FAT, 2 * _SOFT_TISSUE[1], 5), key=lambda level: _near(body, level))
    if _near(body, level) < max(0.1, 1.5 * _near(body, _ABOVE_FAT), 2 * _near(body, level + 3 * _WIDTH)):
        return None
    peak = float(np.median(body[np.abs(body - level) <= _WIDTH / 2]))
    return peak if _SOFT_TISSUE[0] <= peak <= _SOFT_TISSUE[1] else None


def _near(values: np.ndarray, level: float) -> float:
    return _share(values, level - _WIDTH / 2, level + _WIDTH / 2)


def _share(values: np.ndarray, low: float, high: float) -> float:
    return float(np.count_nonzero((values >= low) & (values <= high)) / max(values.size, 1))
