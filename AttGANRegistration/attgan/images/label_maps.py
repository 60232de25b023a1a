"""Tells a label map from an image, also one stored with a scale factor, and interpolates one without new values.

With a scale factor, 4 may read as 3.9988. Only the values are needed to tell.
"""

from __future__ import annotations

import itertools

import numpy as np

from attgan.geometry import PointMap, Volume
from attgan.images.resample import landing_indices, read_at, slabs
from attgan.job import Tick

_AIR = -500  # No label is as low as this, and air in a CT is lower.
_FEW_VALUES = 32
_FLAT_SHARE = 0.4
_SMALL_STEP, _GRADUAL_SHARE = 2, 0.6

_ROUNDING = 0.002
_NEAR_SHARE, _NEAR = 0.001, 0.1  # of the largest label, and at most
_FINE_STEPS, _COARSE_STEPS = 32767, (255, 254, 127)  # over which writers spread the values in 16 bits, and in 8
_AMBIGUOUS = 0.45
_FIRST_LOOK = 100_000  # voxels


def looks_like_labels(values: np.ndarray, modality: str = "") -> bool:
    """Whole numbers that are few, or that lie in flat patches with abrupt borders."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if not all(np.array_equal(plane, np.rint(plane)) for plane in values):
            return False
    if values.min() <= (-1 if modality == "CT" else _AIR):  # Labels are exported as CT too.
        return False
    thickness = _FIRST_LOOK // values[0].size + 1  # A slab at a time stays in the cache.
    starts = range(0, len(values), thickness)
    found, counts = zip(*(np.unique(values[it : it + thickness], return_counts=True) for it in starts), strict=True)
    distinct, places = np.unique(np.concatenate(found), return_inverse=True)
    if distinct.size <= _FEW_VALUES:
        return True
    commonest = distinct[np.bincount(places, np.concatenate(counts)).argmax()]
    steps = [_count_steps(values[it : it + thickness + 1], thickness, commonest) for it in starts]
    pairs, changes, gradual = np.sum(steps, 0)
    return bool(pairs - changes >= _FLAT_SHARE * pairs and gradual <= _GRADUAL_SHARE * changes)


def _count_steps(slab: np.ndarray, own_planes: int, background: float) -> np.ndarray:
    """The pairs of neighbours that are not background, how many of them differ, and how many only a little."""
    counts = np.zeros(3, int)
    for axis in range(slab.ndim):
        along = np.moveaxis(slab[:own_planes] if axis else slab, axis, 0)
        busy = along != background
        both = busy[1:] & busy[:-1]
        changed = both & (along[1:] != along[:-1])
        small = np.abs(np.subtract(along[1:], along[:-1], dtype=np.float32)) <= _SMALL_STEP
        counts += [np.count_nonzero(it) for it in (both, changed, changed & small)]
    return counts


def vote_labels(labels: Volume, nearest: Volume, mapping: PointMap, tick: Tick) -> Volume:
    """`nearest` with smooth borders: each voxel takes the label with the most linear weight among its neighbours."""
    grid = nearest.grid
    voted = nearest.array.copy()
    last = np.array(labels.grid.shape)[:, None] - 1
    corners = np.array(list(itertools.product((0, 1), repeat=3)))[..., None]
    for rows, _ in slabs(grid, tick):
        indices = landing_indices(mapping, grid, rows, labels.grid.world_to_index).reshape(3, -1)
        inside = np.flatnonzero(((indices >= -0.5) & (indices < last + 0.5)).all(0))
        below, fraction = np.divmod(indices[:, inside].clip(0, last), 1)
        found = np.array([read_at(labels.array, np.minimum(below + corner, last), 0, 0) for corner in corners])
        weights = np.where(corners, fraction, 1 - fraction).prod(1)
        votes = [(weights * (found == candidate)).sum(0) for candidate in found]
        voted[rows].flat[inside] = np.take_along_axis(found, np.argmax(votes, 0)[None], 0)[0]
    return Volume(voted, grid, labels.name)


def whole_numbers(values: np.ndarray) -> np.ndarray:
    """The labels, still as floats, if these are scaled ones. Or else the very same array."""
    # A sample shows most images for what they are, and spares sorting them.
    if values.dtype.kind != "f" or _run_together(_levels(_sample(values))) or not _are_scaled(_levels(values)):
        return values
    return np.rint(values) + 0  # The sum turns -0 into 0.


def has_lost_labels(values: np.ndarray) -> bool:
    """Whether they are labels that were spread over 8 bits, although there are more numbers in their range."""
    if values.dtype.kind != "f" or len(_levels(_sample(values))) > max(_COARSE_STEPS) + 1:
        return False
    levels = _levels(values)
    step = _coarse_step(levels)
    if step < 1 or _miss(levels) <= _fine_miss(levels):
        return False
    return _ends_are_whole(levels) and looks_like_labels(np.rint(values))


def smallest_integers(whole: np.ndarray) -> np.ndarray:
    """As uint8, int16 or int32. The very same array if none of them holds it."""
    lowest = float(whole.min())
    highest = float(whole.max())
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


def _sample(values: np.ndarray) -> np.ndarray:
    return values.flat[:: values.size // _FIRST_LOOK + 1]


def _levels(values: np.ndarray) -> np.ndarray:
    levels = np.unique(values).astype(float)
    return levels[np.isfinite(levels)]


def _miss(levels: np.ndarray) -> float:
    return float(np.abs(levels - np.rint(levels)).max(initial=0))


def _fine_miss(levels: np.ndarray) -> float:
    """The most that 16 bits explain."""
    return min(_ROUNDING + float(np.abs(levels).max(initial=0)) / _FINE_STEPS / 2, _AMBIGUOUS)


def _is_near(miss: float, levels: np.ndarray) -> bool:
    return bool(miss <= min(_NEAR_SHARE * np.abs(levels).max(), _NEAR))


def _ends_are_whole(levels: np.ndarray) -> bool:
    """Scaling leaves the lowest and the highest value as they were."""
    return _is_near(_miss(levels[[0, -1]]), levels)


def _run_together(levels: np.ndarray) -> bool:
    """Scaling gives a label one value, or close ones if each frame had its own factor. Interpolation gives many."""
    return bool((np.diff(np.rint(levels)) == 0).any()) and _miss(levels) > min(_fine_miss(levels), _NEAR)


def _coarse_step(levels: np.ndarray) -> float:
    """Between the values that 8 bits can hold, if these are among them. Or else 0."""
    for count in _COARSE_STEPS if len(levels) > 2 else ():
        stored = (levels - levels[0]) / np.ptp(levels) * count
        if _miss(stored) < _ROUNDING:
            return float(np.ptp(levels) / count)
    return 0


def _are_scaled(levels: np.ndarray) -> bool:
    miss = _miss(levels)
    if not miss or not np.rint(levels).any() or _run_together(levels):
        return False
    if miss <= _fine_miss(levels):
        return True
    if step := _coarse_step(levels):
        return step < 1 and miss <= step / 2 + _ROUNDING and _ends_are_whole(levels)
    return _is_near(miss, levels)
