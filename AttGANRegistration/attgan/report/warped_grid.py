"""Grid lines drawn through the mapping itself, never its inverse, so that a fold shows as lines that cross."""

from __future__ import annotations

import itertools

import numpy as np

from attgan.geometry import Grid, Mapping, PointMap, transform_points
from attgan.report.planes import Plane

_POINTS_ON_A_LINE = 160


def grid_lines(plane: Plane, mapping: PointMap, through: np.ndarray, gaps: np.ndarray | float) -> list[np.ndarray]:
    """Lines `gaps` mm apart (rightwards, downwards), two of them `through` a point, where the mapping takes them."""
    anchor, gaps, lines = plane.positions(through), np.broadcast_to(gaps, 2) / plane.pixel_mm, list[np.ndarray]()
    marks = [np.arange(anchor[n] % gaps[n], plane.size[n], gaps[n]) for n in range(2)]
    for axis in range(2):
        # The crossings are among its points, as that is where a line bends.
        along = np.union1d(np.linspace(0, plane.size[1 - axis] - 1, _POINTS_ON_A_LINE), marks[1 - axis])
        positions = np.stack(np.meshgrid(marks[axis], along, indexing="ij")[:: 1 - 2 * axis], -1)
        lines += list(plane.positions(mapping(plane.world(positions))))
    return lines


def voxel_gaps(plane: Plane, grid: Grid) -> np.ndarray:
    """The millimetres from one voxel of the grid to the next, rightwards and downwards."""
    return plane.pixel_mm / np.abs(plane.steps @ grid.world_to_index[:3, :3].T).max(1)


def worst_corner(mapping: Mapping, grid: Grid, centre: np.ndarray, mirrored: bool) -> np.ndarray:
    """The corner of the cell at `centre` with the least determinant: slices through it hold the edges that turned."""
    offsets = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * (np.array(grid.shape) > 1)
    corners = transform_points(grid.index_to_world, grid.index_of(centre) + offsets)
    inwards = np.where(offsets > 0, -1, 1)[..., None]
    edges = (mapping(corners[:, None] + inwards * grid.axes.T) - mapping(corners)[:, None]) * inwards
    return corners[np.argmin(np.linalg.det(edges) / np.linalg.det(grid.axes) * (-1 if mirrored else 1))]
