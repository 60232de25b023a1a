"""Where the views look."""

from __future__ import annotations

import numpy as np
import slicer

from AttGANRegistrationLib.scene.pacing import take_turn


def slice_views() -> list[slicer.vtkMRMLSliceLogic]:
    logics = slicer.app.applicationLogic().GetSliceLogics() or ()  # there are none without a main window
    return [logic for logic in logics if logic.GetSliceNode() and logic.GetSliceCompositeNode()]


def on_screen() -> list[slicer.vtkMRMLSliceLogic]:
    return [view for view in slice_views() if view.GetSliceNode().IsMappedInLayout()]


def name_of(view: slicer.vtkMRMLSliceLogic) -> str:
    return view.GetSliceNode().GetLayoutName()


def slice_node(name: str) -> slicer.vtkMRMLSliceNode:
    return slicer.mrmlScene.GetSingletonNode(name, "vtkMRMLSliceNode")


def cameras() -> list[slicer.vtkMRMLCameraNode]:
    return slicer.util.getNodesByClass("vtkMRMLCameraNode")


def zoom(view: slicer.vtkMRMLSliceNode, span: float) -> None:
    """Show `span` millimetres along the view's shorter side."""
    size = np.maximum(view.GetDimensions()[:2], 1)
    view.SetFieldOfView(*(span * size / size.min()), view.GetFieldOfView()[2])
    view.UpdateMatrices()


def follow(view: slicer.vtkMRMLSliceNode, leader: slicer.vtkMRMLSliceNode, span: float) -> None:
    """Show the leader's slice, with its middle in the middle."""
    with slicer.util.NodeModify(view):
        view.GetSliceToRAS().DeepCopy(leader.GetSliceToRAS())
        view.SetXYZOrigin(*leader.GetXYZOrigin())
        zoom(view, span)
    take_turn()


def cut_slices() -> None:
    """One view at a time, which leaves little to do when they are all drawn at once."""
    for view in on_screen():
        if layers := view.GetImageDataConnection():
            layers.GetProducer().Update()
            take_turn()


def nearest_axes(usual: np.ndarray, in_plane: np.ndarray, normal: np.ndarray) -> np.ndarray:
    """Along the image's rows and columns, turned as little as can be from the usual ones, and never mirrored."""
    normal = normal if normal @ usual[:, 2] >= 0 else -normal
    right = max([*in_plane, *-in_plane], key=lambda axis: axis @ usual[:, 0])
    return np.column_stack([right, np.sign(np.linalg.det(usual)) * np.cross(normal, right), normal])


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
