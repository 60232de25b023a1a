"""Tells a label map from an image, and interpolates one without making new values."""

from __future__ import annotations

import itertools

import numpy as np

from attgan.geometry import PointMap, Volume
from attgan.job import Tick
from attgan.warping import landing_indices, read_at, slabs

_AIR = -500  # No label is as low as this, and air in a CT is lower.
_FEW_VALUES = 32
_FLAT_SHARE = 0.4
_SMALL_STEP, _GRADUAL_SHARE = 2, 0.6


def looks_like_labels(values: np.ndarray, modality: str = "") -> bool:
    """Whole numbers that are few, or that lie in flat patches with abrupt borders."""
    if values.dtype.kind == "f":
        values = np.nan_to_num(values, posinf=0, neginf=0)
        if not np.array_equal(values, np.rint(values)):
            return False
    if values.min() <= (-1 if modality == "CT" else _AIR):  # Labels are exported as CT too.
        return False
    distinct, counts = np.unique(values, return_counts=True)
    if distinct.size <= _FEW_VALUES:
        return True
    busy, pairs, changes, gradual = values != distinct[counts.argmax()], 0, 0, 0
    for axis in range(values.ndim):
        along, inside = np.moveaxis(values, axis, 0), np.moveaxis(busy, axis, 0)
        both = inside[1:] & inside[:-1]
        steps = np.abs(np.subtract(along[1:][both], along[:-1][both], dtype=np.float32))
        pairs, changes = pairs + steps.size, changes + int(np.count_nonzero(steps))
        gradual += int(np.count_nonzero((steps > 0) & (steps <= _SMALL_STEP)))
    return bool(pairs - changes >= _FLAT_SHARE * pairs and gradual <= _GRADUAL_SHARE * changes)


def vote_labels(labels: Volume, nearest: Volume, mapping: PointMap, tick: Tick) -> Volume:
    """`nearest` with smooth borders: each voxel takes the label with the most linear weight among its neighbours."""
    grid, voted, last = nearest.grid, nearest.array.copy(), np.array(labels.grid.shape)[:, None] - 1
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
