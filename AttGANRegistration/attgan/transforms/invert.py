"""The inverse of any transform at chosen points, for transforms that come without one."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Mapping, PointMap

_ROUNDS = 40
_PROBE = 0.01  # mm


def invert_points(transform: PointMap, targets: np.ndarray, guess: np.ndarray, within: float = 1e-3) -> np.ndarray:
    """The points that `transform` takes to `targets`, by damped Newton steps from `guess`, to `within` mm.

    Where it folds there are several, or none nearby; the closest miss is returned, so check it if that matters.
    """
    wanted = np.reshape(targets, (-1, 3))
    points = np.array(guess, float).reshape(-1, 3)
    miss = transform(points) - wanted
    stride = np.ones(len(points))
    # A field has a kink at each cell's faces. Probes along other axes would mix the slopes of several cells.
    # And between thick slices, the miss can grow in millimetres on the way to the origin. In voxels it shrinks.
    axes = to_voxels = np.eye(3)
    if isinstance(transform, Mapping) and transform.field:
        grid = transform.field.grid
        axes, to_voxels = (grid.axes / grid.spacing).T, np.linalg.pinv(transform.linear[:3, :3] @ grid.axes).T
    for _ in range(_ROUNDS):
        unsettled = np.flatnonzero((np.linalg.norm(miss, axis=-1) > within) & (stride > 1e-3))
        if not unsettled.size:
            break
        start = points[unsettled]
        off = miss[unsettled]
        landed = wanted[unsettled] + off
        slopes = [(transform(start + _PROBE * axis) - landed) / _PROBE for axis in axes]
        trial = start - stride[unsettled, None] * _newton_step(slopes, off, axes)
        trial_off = transform(trial) - wanted[unsettled]
        better = np.linalg.norm(trial_off @ to_voxels, axis=-1) < np.linalg.norm(off @ to_voxels, axis=-1)
        points[unsettled[better]], miss[unsettled[better]] = trial[better], trial_off[better]
        stride[unsettled] = np.where(better, np.minimum(2 * stride[unsettled], 1), stride[unsettled] / 4)
    return points.reshape(np.shape(targets))


def _newton_step(slopes: list[np.ndarray], miss: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """By Cramer's rule, from the slopes along each of the `axes`. Where they span nothing, it is the miss itself."""
    a, b, c = slopes
    normals = np.cross(b, c), np.cross(c, a), np.cross(a, b)
    volume = np.einsum("na,na->n", a, normals[0])[:, None]
    along = np.stack([np.einsum("na,na->n", miss, normal) for normal in normals], -1)
    return np.divide(along @ axes, volume, out=miss.copy(), where=np.abs(volume) > 1e-6)
