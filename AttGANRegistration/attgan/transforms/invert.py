"""The inverse of any transform at chosen points, for transforms that come without one."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Mapping, PointMap

_ROUNDS = 40
_CLOSE_ENOUGH = 1e-3  # mm
_PROBE = 0.01  # mm


def invert_points(transform: PointMap, targets: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """The points that `transform` takes to `targets`, by damped Newton steps from `guess`.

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
        unsettled = np.flatnonzero((np.linalg.norm(miss, axis=-1) > _CLOSE_ENOUGH) & (stride > 1e-3))
        if not unsettled.size:
            break
        start = points[unsettled]
        off = miss[unsettled]
        landed = wanted[unsettled] + off
        slopes = np.stack([(transform(start + _PROBE * axis) - landed) / _PROBE for axis in axes], -1)
        slopes[~(np.abs(np.linalg.det(slopes)) > 1e-6)] = axes.T
        trial = start - stride[unsettled, None] * np.linalg.solve(slopes, off[..., None])[..., 0] @ axes
        trial_off = transform(trial) - wanted[unsettled]
        better = np.linalg.norm(trial_off @ to_voxels, axis=-1) < np.linalg.norm(off @ to_voxels, axis=-1)
        points[unsettled[better]], miss[unsettled[better]] = trial[better], trial_off[better]
        stride[unsettled] = np.where(better, np.minimum(2 * stride[unsettled], 1), stride[unsettled] / 4)
    return points.reshape(np.shape(targets))
