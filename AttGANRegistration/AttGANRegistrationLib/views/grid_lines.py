"""The deformation grid and the arrows in one slice. Both keep their place on the image when the view is panned."""

from __future__ import annotations

from typing import Protocol

import numpy as np
import vtk

from attgan.geometry import Grid, transform_points
from AttGANRegistrationLib.views.slice_models import Window, mesh

GRID_COLOR = (0.0, 0.75, 0.15)  # reads on black, on white matter and on both ends of the heatmap
ARROW_COLOR = (1.0, 0.85, 0.0)
_SQUARE_PIXELS = 12  # at least, and less than twice that until a square is one voxel
_ARROW_SPACING_PIXELS = 18
_HEAD_PIXELS = 6
_SEGMENTS_PER_SQUARE = 4
_MARGIN_SQUARES = 48  # bounds the work when a view is zoomed far into a large deformation


class Bending(Protocol):
    """Moves points of `extent`, by `reach` millimetres at most. The finest lines follow the voxels of `lattice`."""

    extent: Grid
    lattice: Grid
    reach: float

    def __call__(self, points: np.ndarray) -> np.ndarray: ...


def grid_lines(deformation: Bending, window: Window) -> vtk.vtkPolyData:
    """Squares on the fixed image, moved. Lines that start beyond the window can be carried into it."""
    size = _spacing(deformation, _SQUARE_PIXELS * window.pixel)
    margin = min(1.5 * deformation.reach, _MARGIN_SQUARES * size)
    columns, rows = _ticks(deformation, window, size, margin)
    fine_columns, fine_rows = (
        np.linspace(ticks[0], ticks[-1], (len(ticks) - 1) * _SEGMENTS_PER_SQUARE + 1) for ticks in (columns, rows)
    )
    upright = np.stack(np.meshgrid(columns, fine_rows, indexing="ij"), -1)
    level = np.stack(np.meshgrid(fine_columns, rows), -1)
    points = window.to_world(np.concatenate([upright.reshape(-1, 2), level.reshape(-1, 2)]))

    inside = deformation.extent.contains(points)
    continues = np.concatenate([np.indices(it.shape[:2])[1].ravel() > 0 for it in (upright, level)])
    ends = 1 + np.flatnonzero(continues[1:] & inside[1:] & inside[:-1])
    points[inside] = deformation(points[inside])
    return mesh(points, np.stack([ends - 1, ends], -1))


def arrows(deformation: Bending, window: Window) -> vtk.vtkPolyData:
    """From points of the fixed image to where they are moved, at true length."""
    size = _spacing(deformation, _ARROW_SPACING_PIXELS * window.pixel)
    tails = np.stack(np.meshgrid(*_ticks(deformation, window, size, 0)), -1).reshape(-1, 2)
    tails = tails[deformation.extent.contains(window.to_world(tails))]
    steps = window.to_plane(deformation(window.to_world(tails))) - tails
    lengths = np.linalg.norm(steps, axis=-1)
    tails, steps, lengths = (it[lengths > window.pixel] for it in (tails, steps, lengths))

    tips = tails + steps
    back = -steps * np.minimum(0.5, _HEAD_PIXELS * window.pixel / lengths)[:, None]
    sideways = 0.5 * back[:, ::-1] * (1, -1)
    starts = np.concatenate([tails, tips + back + sideways, tips + back - sideways])
    return mesh(window.to_world(np.stack([starts, np.tile(tips, (3, 1))], 1)))


def _spacing(deformation: Bending, at_least: float) -> float:
    """A voxel, doubled as often as needed: zooming in adds lines between those that were there."""
    voxel = deformation.lattice.spacing.min()
    return float(voxel * 2 ** max(0, np.ceil(np.log2(at_least / voxel))))


def _ticks(deformation: Bending, window: Window, size: float, margin: float) -> list[np.ndarray]:
    """Plane coordinates along each axis of the window, which pass through the middle voxel."""
    lattice = deformation.lattice
    anchor = window.to_plane(transform_points(lattice.index_to_world, np.array(lattice.shape) // 2))
    first = np.floor((-margin - anchor) / size)
    last = np.ceil((window.size + margin - anchor) / size)
    return [anchor[axis] + size * np.arange(first[axis], last[axis] + 1) for axis in range(2)]
