"""Flat models that follow the slice, pan and zoom of one view each. They are never listed, and never saved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import slicer
import vtk
from vtk.util.numpy_support import numpy_to_vtk

from attgan.geometry import transform_points
from AttGANRegistrationLib.views import helper_nodes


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


Draw = Callable[[Window], vtk.vtkPolyData]
Opacity = Callable[[Window], float] | None


@dataclass(eq=False)
class _Drawing:
    view: slicer.vtkMRMLSliceNode
    model_id: str  # not the model, so that none is freed in the middle of an event
    draw: Draw
    opacity: Opacity
    pose: tuple[float, ...] = ()
    observer: int = 0

    def follow(self, *_: object) -> None:
        model = slicer.mrmlScene.GetNodeByID(self.model_id)
        window = Window(self.view)
        pose = (*window.plane_to_world.flat, *window.size, window.pixel)
        if model and model.GetDisplayVisibility() and pose != self.pose and window.size.min() > 0:
            self.pose = pose
            model.SetAndObservePolyData(self.draw(window))
            model.GetDisplayNode().SetSliceIntersectionOpacity(self.opacity(window) if self.opacity else 1.0)


_drawings: list[_Drawing] = []


def add(
    view: slicer.vtkMRMLSliceNode,
    draw: Draw,
    color: tuple[float, ...],
    source: slicer.vtkMRMLNode,
    opacity: Opacity = None,
) -> None:
    """Each drawing lies on top of the earlier ones, and goes when its source is deleted."""
    model = helper_nodes.add("vtkMRMLModelNode", "vtkMRMLModelDisplayNode", [view], source)
    display = model.GetDisplayNode()
    display.SetSliceDisplayModeToProjection()
    display.SetColor(color)
    drawing = _Drawing(view, model.GetID(), draw, opacity)
    drawing.observer = view.AddObserver(vtk.vtkCommand.ModifiedEvent, drawing.follow)
    _drawings.append(drawing)
    drawing.follow()


def redraw() -> None:
    """For when what is drawn has changed, and the view has not."""
    for drawing in _drawings:
        drawing.pose = ()
        drawing.follow()


def are_up() -> bool:
    return bool(_drawings)


def stop() -> None:
    _stop(list(_drawings))


def stop_those_without_model() -> None:
    _stop([drawing for drawing in _drawings if slicer.mrmlScene.GetNodeByID(drawing.model_id) is None])


def _stop(drawings: list[_Drawing]) -> None:
    for drawing in drawings:
        _drawings.remove(drawing)
        drawing.view.RemoveObserver(drawing.observer)
