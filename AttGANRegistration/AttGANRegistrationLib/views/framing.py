"""Where the views look."""

from __future__ import annotations

import numpy as np
import slicer


def slice_views() -> list[slicer.vtkMRMLSliceLogic]:
    logics = slicer.app.applicationLogic().GetSliceLogics() or ()  # there are none without a main window
    return [logic for logic in logics if logic.GetSliceNode() and logic.GetSliceCompositeNode()]


def on_screen() -> list[slicer.vtkMRMLSliceLogic]:
    return [view for view in slice_views() if view.GetSliceNode().IsMappedInLayout()]


def name_of(view: slicer.vtkMRMLSliceLogic) -> str:
    return view.GetSliceNode().GetLayoutName()


def cameras() -> list[slicer.vtkMRMLCameraNode]:
    return slicer.util.getNodesByClass("vtkMRMLCameraNode")


def zoom(view: slicer.vtkMRMLSliceNode, span: float) -> None:
    """Show `span` millimetres along the view's shorter side."""
    size = np.maximum(view.GetDimensions()[:2], 1)
    view.SetFieldOfView(*(span * size / size.min()), view.GetFieldOfView()[2])
    view.UpdateMatrices()


def aim_cameras(centre: np.ndarray, span: float) -> None:
    """Each 3D view keeps its direction."""
    for node in cameras():
        camera = node.GetCamera()
        distance = span / 2 / np.tan(np.radians(camera.GetViewAngle()) / 2)
        position = centre - distance * np.array(camera.GetDirectionOfProjection())
        with slicer.util.NodeModify(node):
            node.SetPosition(position)
            node.SetFocalPoint(centre)
            node.SetParallelScale(span / 2)
        node.ResetClippingRange()
