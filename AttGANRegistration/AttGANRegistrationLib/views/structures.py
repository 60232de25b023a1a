"""Outlines of the warped labels over the fixed ones, which are filled. Either may be a label map or a segmentation."""

from __future__ import annotations

import colorsys
from collections.abc import Sequence

import slicer
from slicer.i18n import tr as _

from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import free_name
from AttGANRegistrationLib.views import helper_nodes
from AttGANRegistrationLib.views.legends import Color, color_table

FILL_OPACITY = 0.25
_HUE_STEP = 0.382  # of the colour circle, so that neighbouring labels look unlike
_MOST_COLORS = 15_000  # FreeSurfer's labels fit


def structure_table(name: str, structures: Sequence[tuple[str, Color]]) -> slicer.vtkMRMLColorTableNode:
    """For the labels from 1 on. Slicer's own would call them "tissue", "bone", "skin" and so on."""
    return color_table(name, [(_("Background"), (0.0, 0.0, 0.0, 0.0)), *structures])


def name_labels(node: slicer.vtkMRMLLabelMapVolumeNode, names: dict[int, str]) -> slicer.vtkMRMLColorTableNode:
    """Gives it a new table. A label without a name goes by its number."""
    labels = range(1, min(int(node.GetImageData().GetScalarRange()[1]), _MOST_COLORS) + 1)
    structures = [(names.get(it, str(it)), colorsys.hsv_to_rgb(it * _HUE_STEP % 1, 0.6, 0.95)) for it in labels]
    table = structure_table(free_name(_("{labels} colours").format(labels=node.GetName())), structures)
    node.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())
    return table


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
