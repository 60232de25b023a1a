"""Masks of a ball or a box, for registering one region again. Needs only numpy, so Slicer can import it."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from attgan.geometry import Grid, Volume


def ball_mask(grid: Grid, centre: ArrayLike, radius: float, name: str = "") -> Volume:
    """1 at the voxels of `grid` that lie within `radius` mm of `centre`, which is in RAS millimetres."""
    return _mask(grid, centre, lambda offsets: np.linalg.norm(offsets, axis=-1) <= radius, name)


def box_mask(grid: Grid, centre: ArrayLike, size: ArrayLike, axes: ArrayLike | None = None, name: str = "") -> Volume:
    """1 at the voxels of `grid` that lie in a box, such as Slicer's ROI.

    Args:
        grid: Usually the fixed image's.
        centre: In RAS millimetres.
        size: The whole length of the box along each of its axes, in mm.
        axes: A 3 x 3 matrix whose columns are the box's unit axes in RAS. The default is R, A and S.
        name: What messages call the mask.
    """
    to_box = np.eye(3) if axes is None else np.linalg.inv(np.asarray(axes, float))
    half = np.asarray(size, float) / 2
    return _mask(grid, centre, lambda offsets: (np.abs(offsets @ to_box.T) <= half).all(-1), name)


def _mask(grid: Grid, centre: ArrayLike, holds: Callable[[np.ndarray], np.ndarray], name: str) -> Volume:
    """Plane by plane: the positions of a whole scan would take gigabytes."""
    first_plane = Grid((1, *grid.shape[1:]), grid.index_to_world).points()[0] - np.asarray(centre, float)
    array = np.empty(grid.shape, np.uint8)
    for number, plane in enumerate(array):
        plane[...] = holds(first_plane + number * grid.axes[:, 0])
    return Volume(array, grid, name)
