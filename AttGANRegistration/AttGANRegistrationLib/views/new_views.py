"""Makes views one at a time, ahead of the layout that shows them. That would make them all without a turn between."""

from __future__ import annotations

import qt
import slicer

from AttGANRegistrationLib.scene.pacing import take_turn

_PLOT_VIEW = "PlotView1"  # of all Slicer's layouts with a plot


def add_slice_view(name: str, group: int, grey: float) -> None:
    if (node := _missing("vtkMRMLSliceNode", name)) is not None:
        node.SetOrientation("Axial")
        node.SetViewGroup(group)
        node.SetLayoutColor(grey, grey, grey)
        slicer.mrmlScene.AddNode(node)
        _start_drawing(slicer.app.layoutManager().sliceWidget(name).sliceView())


def add_plot_view() -> None:
    layouts = slicer.app.layoutManager()
    if layouts and (node := _missing("vtkMRMLPlotViewNode", _PLOT_VIEW)) is not None:
        node.SetLayoutLabel("P")
        slicer.mrmlScene.AddNode(node)
        _start_drawing(layouts.viewWidget(node).plotView())


def _missing(class_name: str, name: str) -> slicer.vtkMRMLAbstractViewNode | None:
    """A node with the user's defaults for such views, unless it is there, or would get no widget now."""
    if slicer.mrmlScene.GetSingletonNode(name, class_name) or slicer.mrmlScene.IsBatchProcessing():
        return None
    node = slicer.mrmlScene.CreateNodeByClass(class_name)
    node.UnRegister(None)  # Python holds the only reference now
    node.SetLayoutName(name)
    node.SetName(name)
    return node


def _start_drawing(view: qt.QWidget) -> None:
    """Grabbing a hidden view makes its OpenGL context."""
    take_turn()
    view.grab()
    take_turn()
