"""Flat models that follow the slice, pan and zoom of one view each. They are never listed, and never saved."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import slicer
import vtk

from AttGANRegistrationLib.views import props
from AttGANRegistrationLib.views.window import Window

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
        model, window = slicer.mrmlScene.GetNodeByID(self.model_id), Window(self.view)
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
    model = props.add("vtkMRMLModelNode", "vtkMRMLModelDisplayNode", [view], source)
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
