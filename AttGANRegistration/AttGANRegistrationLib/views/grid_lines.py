"""The lines of the deformation grid in one slice: squares on the fixed image, moved by the field."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from attgan.geometry import Grid, transform_points

_CELLS_ACROSS = 28
_SEGMENTS_PER_CELL = 6


def cell_size(extent: Grid) -> float:
    """In millimetres."""
    return float(np.max(extent.spacing * extent.shape)) / _CELLS_ACROSS


def grid_lines(field: slicer.vtkOrientedGridTransform, slice_to_world: np.ndarray) -> vtk.vtkPolyData:
    """The lines end with the field, and keep their place on the image when the view is panned or zoomed."""
    extent = _extent_of(field)
    straight = _straight_lines(extent, slice_to_world)
    indices = transform_points(extent.world_to_index, straight)
    inside = ((indices > -0.501) & (indices < np.array(extent.shape) - 0.499)).all(-1)
    starts = np.arange(inside.size).reshape(inside.shape)[:, :-1][inside[:, :-1] & inside[:, 1:]]

    before, after = vtk.vtkPoints(), vtk.vtkPoints()
    before.SetData(numpy_to_vtk(straight.reshape(-1, 3), deep=True))
    field.TransformPoints(before, after)
    segments = vtk.vtkCellArray()
    segments.SetData(2, numpy_to_vtk(np.stack([starts, starts + 1], -1).ravel(), True, vtk.VTK_ID_TYPE))
    lines = vtk.vtkPolyData()
    lines.SetPoints(after)
    lines.SetLines(segments)
    return lines


def _straight_lines(extent: Grid, slice_to_world: np.ndarray) -> np.ndarray:
    """World points shaped [line, point, 3], on a square in the slice that covers `extent` at any angle."""
    cell = cell_size(extent)
    reach = int(np.ceil(np.linalg.norm(extent.spacing * extent.shape) / 2 / cell))
    across = cell * np.arange(-reach, reach + 1)
    along = np.linspace(across[0], across[-1], 2 * reach * _SEGMENTS_PER_CELL + 1)
    upright = np.stack(np.meshgrid(across, along, indexing="ij"), -1)
    in_slice = np.concatenate([upright, upright[..., ::-1]])
    in_slice += transform_points(np.linalg.inv(slice_to_world), extent.centre)[:2]
    return in_slice @ slice_to_world[:3, :2].T + slice_to_world[:3, 3]


def _extent_of(field: slicer.vtkOrientedGridTransform) -> Grid:
    vectors = field.GetDisplacementGrid()
    ijk_to_ras = slicer.util.arrayFromVTKMatrix(field.GetGridDirectionMatrix()) @ np.diag([*vectors.GetSpacing(), 1])
    ijk_to_ras[:3, 3] = vectors.GetOrigin()
    return Grid.from_ijk(vectors.GetDimensions()[::-1], ijk_to_ras)
