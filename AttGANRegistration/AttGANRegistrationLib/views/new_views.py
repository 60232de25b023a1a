"""Makes views one at a time, ahead of the layout that shows them. That would make them all without a turn between."""

from __future__ import annotations

import slicer

from AttGANRegistrationLib.scene.pacing import take_turn

_PLOT_VIEW = "PlotView1"  # of all Slicer's layouts with a plot


def add_slice_view(name: str, group: int, grey: float) -> None:
    if (node := _missing("vtkMRMLSliceNode", name)) is not None:
        node.SetOrientation("Axial")
        node.SetViewGroup(group)
        node.SetLayoutColor(grey, grey, grey)
        _add(node)


def add_plot_view() -> None:
    if slicer.app.layoutManager() and (node := _missing("vtkMRMLPlotViewNode", _PLOT_VIEW)) is not None:
        node.SetLayoutLabel("P")
        _add(node)


def _missing(class_name: str, name: str) -> slicer.vtkMRMLAbstractViewNode | None:
    """A node with the user's defaults for such views, unless it is there, or would get no widget now."""
    if slicer.mrmlScene.GetSingletonNode(name, class_name) or slicer.mrmlScene.IsBatchProcessing():
        return None
    node = slicer.mrmlScene.CreateNodeByClass(class_name)
    node.UnRegister(None)  # Python holds the only reference now
    node.SetLayoutName(name)
    node.SetName(name)
    return node


def _add(node: slicer.vtkMRMLAbstractViewNode) -> None:
    """A view makes its OpenGL context when it is first shown.

    Grabbing it while hidden would leave it black, and lowering it would crash Slicer as that quits.
    """
    widget = slicer.app.layoutManager().viewWidget(slicer.mrmlScene.AddNode(node))
    take_turn()
    widget.show()  # it is not painted before the next turn
    widget.hide()
    take_turn()
