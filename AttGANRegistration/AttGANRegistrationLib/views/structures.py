"""Outlines of the warped labels over the fixed ones, which are filled. Either may be a label map or a segmentation."""

from __future__ import annotations

from collections.abc import Sequence

import slicer

from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.views import helper_nodes

FILL_OPACITY = 0.25


def label_map(node: slicer.vtkMRMLNode | None) -> slicer.vtkMRMLVolumeNode | None:
    return None if _is_segmentation(node) else node


def outline_segments(node: slicer.vtkMRMLNode | None, views: Sequence[slicer.vtkMRMLSliceNode]) -> None:
    """With no views, the segmentation is hidden, and looks like any other when the user shows it."""
    if node is None or not _is_segmentation(node):
        return
    node.CreateDefaultDisplayNodes()
    display = node.GetDisplayNode()
    with slicer.util.NodeModify(display):
        display.RemoveAllViewNodeIDs()
        for view in views:
            display.AddViewNodeID(view.GetID())
        display.SetVisibility(bool(views))
        display.SetVisibility2DFill(not views)
        display.SetVisibility2DOutline(True)


def fill_fixed_segments(result: InspectionResult, views: Sequence[slicer.vtkMRMLSliceNode]) -> None:
    """A copy is drawn where the user's own is hidden, because its display is the user's to set."""
    original = result.fixedLabels
    if not _is_segmentation(original):
        return
    own = original.GetDisplayNode()
    views = [view for view in views if not (own and own.GetVisibility2D() and own.GetVisibility(view.GetID()))]
    if views:
        copy = helper_nodes.add("vtkMRMLSegmentationNode", "vtkMRMLSegmentationDisplayNode", views, original)
        copy.GetSegmentation().DeepCopy(original.GetSegmentation())
        copy.SetAndObserveTransformNodeID(original.GetTransformNodeID())
        copy.GetDisplayNode().SetVisibility2DOutline(False)
        copy.GetDisplayNode().SetOpacity2DFill(FILL_OPACITY)


def _is_segmentation(node: slicer.vtkMRMLNode | None) -> bool:
    return isinstance(node, slicer.vtkMRMLSegmentationNode)
