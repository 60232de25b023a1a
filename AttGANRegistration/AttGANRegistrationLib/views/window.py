"""The part of a slice that a view shows, and the flat shapes that are drawn in it."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from attgan.geometry import transform_points


class Window:
    """Its plane coordinates are millimetres to the right and upwards, from the bottom left pixel."""

    def __init__(self, view: slicer.vtkMRMLSliceNode) -> None:
        screen_to_world = slicer.util.arrayFromVTKMatrix(view.GetXYToRAS())
        steps = np.linalg.norm(screen_to_world[:3, :3], axis=0)
        self.pixel = float(steps[0])
        self.size = steps[:2] * view.GetDimensions()[:2]
        self.plane_to_world = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())
        self.plane_to_world[:3, 3] = screen_to_world[:3, 3]
        self.world_to_plane = np.linalg.inv(self.plane_to_world)

    def to_world(self, in_plane: np.ndarray) -> np.ndarray:
        return in_plane @ self.plane_to_world[:3, :2].T + self.plane_to_world[:3, 3]

    def to_plane(self, points: np.ndarray) -> np.ndarray:
        return transform_points(self.world_to_plane, points)[..., :2]


def mesh(points: np.ndarray, corners: np.ndarray | None = None) -> vtk.vtkPolyData:
    """Lines or polygons. Each row of `corners` picks the points of one; without it, `points` is [shape, corner, 3]."""
    if corners is None:
        corners = np.arange(points[..., 0].size).reshape(points.shape[:2])
    cells = vtk.vtkCellArray()
    cells.SetData(corners.shape[1], numpy_to_vtk(corners.ravel(), True, vtk.VTK_ID_TYPE))
    shapes = vtk.vtkPolyData()
    shapes.SetPoints(vtk.vtkPoints())
    shapes.GetPoints().SetData(numpy_to_vtk(points.reshape(-1, 3), deep=True))
    (shapes.SetLines if corners.shape[1] == 2 else shapes.SetPolys)(cells)
    return shapes
