"""Thin-plate splines, which a file holds as landmarks alone."""

from __future__ import annotations

import numpy as np

from attgan.errors import InputError
from attgan.links import Warp
from attgan.sampling import grid_around

_FLAT = 1e-5  # of the landmarks' length; Slicer rounds them to float32
_DISTANCES_AT_ONCE = 2**20


def thin_plate_warp(sources: np.ndarray, targets: np.ndarray) -> Warp:
    """The 3D thin-plate spline of ITK and Slicer, whose kernel is the distance, through pairs of RAS landmarks.

    Landmarks that all have a coordinate of 0, as on a 2D image, leave that coordinate alone.
    """
    from scipy.spatial.distance import cdist

    used = sources.any(0) | targets.any(0)
    spread = sources - sources[:1]
    if len(sources) < 3 or np.linalg.matrix_rank(spread, _FLAT * np.linalg.norm(spread)) < max(used.sum(), 2):
        raise InputError("the landmarks of the thin-plate spline lie in one plane, so it is undefined off that plane")

    def terms(points: np.ndarray) -> np.ndarray:
        return np.column_stack([cdist(points, sources), np.ones(len(points)), (points - sources[0])[:, used]])

    rows, count = terms(sources), len(sources)
    system = np.vstack([rows, np.pad(rows[:, count:].T, ((0, 0), (0, 1 + used.sum())))])
    # By least squares, since a landmark may be there twice.
    weights = np.linalg.lstsq(system, np.pad(targets - sources, ((0, 1 + used.sum()), (0, 0))), rcond=None)[0]

    def spline(points: np.ndarray) -> np.ndarray:
        flat = np.reshape(points, (-1, 3))
        batches = np.array_split(flat, len(flat) * count // _DISTANCES_AT_ONCE + 1)
        return points + np.concatenate([terms(batch) @ weights for batch in batches]).reshape(np.shape(points))

    return Warp(spline, grid_around(sources))
