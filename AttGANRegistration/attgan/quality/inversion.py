"""The inverse of any transform at chosen points, for transforms that come without one."""

from __future__ import annotations

import numpy as np

from attgan.geometry import PointMap

_ROUNDS = 40
_CLOSE_ENOUGH = 1e-3  # mm
_PROBE = 0.01  # mm


def invert_points(transform: PointMap, targets: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The points that `transform` takes to `targets`, by damped Newton steps from `guess`.

    Where it folds there are several, or none nearby; the closest miss is returned, so check it if that matters.
    """
    wanted, points = np.reshape(targets, (-1, 3)), np.array(guess, float).reshape(-1, 3)
    miss, stride = transform(points) - wanted, np.ones(len(points))
    for _ in range(_ROUNDS):
        unsettled = np.flatnonzero((np.linalg.norm(miss, axis=-1) > _CLOSE_ENOUGH) & (stride > 1e-3))
        if not unsettled.size:
            break
        start, off = points[unsettled], miss[unsettled]
        landed = wanted[unsettled] + off
        slopes = np.stack([(transform(start + _PROBE * axis) - landed) / _PROBE for axis in np.eye(3)], -1)
        slopes[~(np.abs(np.linalg.det(slopes)) > 1e-6)] = np.eye(3)
        trial = start - stride[unsettled, None] * np.linalg.solve(slopes, off[..., None])[..., 0]
        trial_off = transform(trial) - wanted[unsettled]
        better = np.linalg.norm(trial_off, axis=-1) < np.linalg.norm(off, axis=-1)
        points[unsettled[better]], miss[unsettled[better]] = trial[better], trial_off[better]
        stride[unsettled] = np.where(better, np.minimum(2 * stride[unsettled], 1), stride[unsettled] / 4)
    return points.reshape(np.shape(targets))
