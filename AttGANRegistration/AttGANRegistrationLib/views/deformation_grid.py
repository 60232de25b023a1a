"""Draws the deformation grid in chosen slice views, as one line model for each that follows its slice.

Slicer's own transform grid cannot be kept to one view, and is drawn through an iterative inverse with the linear part
in it: wrong at folds, and off screen when the two volumes lie far apart.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable

import slicer
import vtk

from AttGANRegistrationLib.views.grid_lines import grid_lines
from AttGANRegistrationLib.writing.transforms import field_links

COLOR = (0.0, 0.75, 0.15)  # reads on black, on white matter and on both ends of the heatmap
_VIEW = "AttGANRegistration.GridView"
_TRANSFORM = "AttGANRegistration.gridTransform"


def show(transform: slicer.vtkMRMLTransformNode, views: Iterable[slicer.vtkMRMLSliceNode]) -> None:
    """Draw this transform's grid in these views, and no grid in any other."""
    for model in _models():
        for node in filter(None, (model.GetStorageNode(), model.GetDisplayNode(), model)):
            slicer.mrmlScene.RemoveNode(node)
    for view in views:
        _add_model(transform, view)
        _follow(view)


def resume() -> None:
    """Make the grids of a scene that was just loaded follow their slices again."""
    for model in _models():
        if view := slicer.mrmlScene.GetSingletonNode(model.GetAttribute(_VIEW), "vtkMRMLSliceNode"):
            _follow(view)


def hide_orphans() -> None:
    """Hide each grid whose transform has been deleted."""
    if not slicer.mrmlScene.IsBatchProcessing():
        for model in _models():
            if not slicer.mrmlScene.IsNodePresent(model.GetNodeReference(_TRANSFORM)):
                model.SetDisplayVisibility(False)


def _models() -> list[slicer.vtkMRMLModelNode]:
    return [model for model in slicer.util.getNodesByClass("vtkMRMLModelNode") if model.GetAttribute(_VIEW)]


def _add_model(transform: slicer.vtkMRMLTransformNode, view: slicer.vtkMRMLSliceNode) -> None:
    model = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLModelNode", f"Deformation grid ({view.GetLayoutName()})")
    model.SetAttribute(_VIEW, view.GetLayoutName())
    model.SetNodeReferenceID(_TRANSFORM, transform.GetID())
    model.SetSelectable(False)  # so that a markup placed on it does not snap to a line
    model.CreateDefaultDisplayNodes()
    display = model.GetDisplayNode()
    display.AddViewNodeID(view.GetID())
    display.SetSliceDisplayModeToProjection()
    display.SetColor(COLOR)
    display.SetVisibility2D(True)


def _follow(view: slicer.vtkMRMLSliceNode) -> None:
    _observe_once(view)
    _redraw(view)


@functools.cache
def _observe_once(view: slicer.vtkMRMLSliceNode) -> None:
    """A slice node outlives every scene. The observer holds no model, so none is freed in the middle of an event."""
    view.AddObserver(vtk.vtkCommand.ModifiedEvent, lambda *_: _redraw(view))


def _redraw(view: slicer.vtkMRMLSliceNode) -> None:
    for model in _models():
        transform = model.GetNodeReference(_TRANSFORM)
        if transform and model.GetAttribute(_VIEW) == view.GetLayoutName():
            for field in field_links(transform.GetTransformFromParent())[:1]:
                model.SetAndObservePolyData(grid_lines(field, slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())))
