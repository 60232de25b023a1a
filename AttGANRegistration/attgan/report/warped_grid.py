"""Grid lines drawn through the mapping itself, never its inverse, so that a fold shows as lines that cross."""

from __future__ import annotations

import itertools
from collections.abc import Callable

import numpy as np
from PIL import Image

from attgan.geometry import Grid, Mapping, PointMap, transform_points
from attgan.report import drawing
from attgan.report.planes import Plane, box_corners, planes
from attgan.transforms.sampling import overall_affine

Shading = Callable[[np.ndarray], np.ndarray]
"""An image's brightness in 0..1 at world points."""

_POINTS_ON_A_LINE = 160
_CLOSE_UP = 4  # cells on each side of the fold
_RING = 14 * np.stack([np.cos(np.linspace(0, 2 * np.pi, 40)), np.sin(np.linspace(0, 2 * np.pi, 40))], -1)


def grid_tile(view: Plane, mapping: Mapping, overall: np.ndarray, shade: Shading, gap: int) -> Image.Image:
    """Lines `gap` pixels apart. `overall` is taken out of them and of the image behind, so both stay in the slice."""
    bend = mapping.between(np.eye(4), np.linalg.inv(overall))
    marks = [np.arange(gap // 2, size, gap) for size in view.size]
    along = [np.linspace(0, size - 1, _POINTS_ON_A_LINE) for size in view.size]
    families = [_lattice(marks[0], along[1]), _lattice(along[0], marks[1]).swapaxes(0, 1)]
    lines = [line for family in families for line in view.positions(bend(view.world(family)))]
    return drawing.with_lines(_backdrop(view, overall, shade), lines)


def close_up(mapping: Mapping, centre: np.ndarray, shade: Shading, side: int) -> Image.Image:
    """The lines through every voxel around the folded cell at `centre`, in two colours, with a ring on that cell."""
    assert mapping.field is not None
    grid = mapping.field.grid
    overall = overall_affine(mapping)
    bend = mapping.between(np.eye(4), np.linalg.inv(overall))
    corner = _worst_corner(bend, grid, centre)
    reach = np.clip(np.rint(_CLOSE_UP * np.median(grid.spacing) / grid.spacing), 1, 2 * _CLOSE_UP)
    low = np.maximum(corner - reach, 0)
    high = np.minimum(corner + reach, np.array(grid.shape) - 1)
    fold = bend(transform_points(grid.index_to_world, corner))
    views = []
    tiles = []
    for flat in planes(grid, centre, box_corners(grid, low - 1, high + 1), side):
        across = np.argmax(np.abs(np.cross(*flat.steps) @ grid.axes) / grid.spacing)
        spans = [corner[[axis]] if axis == across else np.arange(low[axis], high[axis] + 1) for axis in range(3)]
        nodes = bend(transform_points(grid.index_to_world, _lattice(*spans).squeeze(across)))
        # Framed on where the lines land, which may be a region of quite another size.
        middle = flat.positions(nodes).reshape(-1, 2)
        half = 0.55 * np.ptp(middle, axis=0).max() + 1
        start = fold + (middle.min(0) / 2 + middle.max(0) / 2 - half - flat.positions(fold)) @ flat.steps
        views.append(view := Plane(flat.name, flat.letters, start, flat.steps * 2 * half / side, (side, side)))
        tile = drawing.with_lines(_backdrop(view, overall, shade), view.positions(nodes))
        tile = drawing.with_lines(tile, view.positions(nodes).swapaxes(0, 1), drawing.CYAN)
        tiles.append(drawing.with_lines(tile, [view.positions(fold) + _RING], (255, 0, 255)))
    return drawing.strip(views, tiles)


def _lattice(*spans: np.ndarray) -> np.ndarray:
    return np.stack(np.meshgrid(*spans, indexing="ij"), -1)


def _backdrop(view: Plane, overall: np.ndarray, shade: Shading) -> Image.Image:
    return drawing.as_image(drawing.grey(0.55 * shade(transform_points(overall, view.points))))


def _worst_corner(bend: PointMap, grid: Grid, centre: np.ndarray) -> np.ndarray:
    """The indices of the cell's corner with the least determinant: slices through it hold the edges that turned."""
    offsets = np.array(list(itertools.product((-0.5, 0.5), repeat=3))) * (np.array(grid.shape) > 1)
    indices = np.rint(grid.index_of(centre) + offsets)
    corners = transform_points(grid.index_to_world, indices)
    inwards = np.where(offsets > 0, -1, 1)[..., None]
    edges = (bend(corners[:, None] + inwards * grid.axes.T) - bend(corners)[:, None]) * inwards
    return indices[np.argmin(np.linalg.det(edges) / np.linalg.det(grid.axes))]
