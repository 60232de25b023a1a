"""The user's own layout and views, from before the first result was shown.

Slicer keeps a layout after a scene, and after quitting, so one that a result brought must give way again.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import qt
import slicer

from AttGANRegistrationLib.scene import layer_guard
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.views import framing, new_views, plots, side_by_side, state

_SETTINGS = {
    "vtkMRMLSliceCompositeNode": (
        "ForegroundOpacity",
        "LabelOpacity",
        "Compositing",
        "LinkedControl",
        "HotLinkedControl",
    ),
    "vtkMRMLSliceNode": ("UseLabelOutline", "XYZOrigin"),
    "vtkMRMLCameraNode": ("Position", "FocalPoint", "ViewUp", "ParallelScale"),
}

_SETTING = "MainWindow/layout"


def are_remembered() -> bool:
    return state.recall("ownViews") is not None


def guard_layers() -> None:
    """Until they are restored, each view has layers of its own. A scene does not save this."""
    layer_guard.hold(__name__, are_remembered() or bool(state.recall("plan")))  # format 1 has only the plan


def remember() -> None:
    """Note each view that has not been noted yet."""
    if slicer.app.layoutManager() is None:
        return
    noted = state.recall("ownViews") or {"layout": slicer.app.layoutManager().layout}
    for key, node in _nodes():
        if key in noted:
            continue
        noted[key] = {name: getattr(node, f"Get{name}")() for name in _SETTINGS[node.GetClassName()]}
        if node.IsA("vtkMRMLSliceNode"):
            noted[key]["pose"] = slicer.util.arrayFromVTKMatrix(node.GetSliceToRAS()).tolist()
            noted[key]["span"] = min(node.GetFieldOfView()[:2])  # the view may have another shape by then
        for role in _volume_roles(node):
            state.store_node(_reference(key, role), node.GetNodeReference(role))
    state.store("ownViews", noted)
    guard_layers()


def restore() -> None:
    noted = state.recall("ownViews")
    if noted is None or slicer.app.layoutManager() is None:
        return
    slicer.app.layoutManager().setLayout(noted["layout"])
    side_by_side.leave()
    for key, node in _nodes():
        if key not in noted:
            continue
        for name in _SETTINGS[node.GetClassName()]:
            value = noted[key][name]
            getattr(node, f"Set{name}")(*value if name == "XYZOrigin" else [value])
        for role in _volume_roles(node):
            volume = state.recall_node(_reference(key, role))
            node.SetNodeReferenceID(role, volume and volume.GetID())
            state.store_node(_reference(key, role), None)
        if node.IsA("vtkMRMLSliceNode"):
            slicer.util.updateVTKMatrixFromArray(node.GetSliceToRAS(), np.array(noted[key]["pose"]))
            framing.zoom(node, noted[key]["span"])
        if node.IsA("vtkMRMLCameraNode"):
            node.ResetClippingRange()
    state.store("ownViews", None)


def _nodes() -> Iterator[tuple[str, slicer.vtkMRMLNode]]:
    for class_name in _SETTINGS:
        for node in slicer.util.getNodesByClass(class_name):
            if node.GetLayoutName() not in side_by_side.OWN_VIEWS:
                yield f"{class_name}.{node.GetLayoutName()}", node


def _volume_roles(node: slicer.vtkMRMLNode) -> tuple[str, ...]:
    return layer_guard.VOLUME_ROLES if node.IsA("vtkMRMLSliceCompositeNode") else ()


def _reference(key: str, role: str) -> str:
    """A scene file separates references with spaces, colons and semicolons, which a view's name may hold."""
    return f"{role}.{key.encode().hex()}"


def show_chart(chart: slicer.vtkMRMLPlotChartNode) -> None:
    remember()
    new_views.add_plot_view()
    logic = slicer.modules.plots.logic()
    if layouts := side_by_side.layout_node():
        layouts.SetViewArrangement(logic.GetLayoutWithPlot(layouts.GetViewArrangement()))
        take_turn()
    logic.ShowChartInLayout(chart)
    plots.follow_views()


def bring_back() -> None:
    if (layouts := side_by_side.layout_node()) and (own := _own(layouts)) != layouts.GetViewArrangement():
        layouts.RemoveAllMaximizedViewNodes()
        layouts.SetViewArrangement(own)


def store_for_next_start() -> None:
    """The main window has just stored the layout that it shows, unless it is set to store none."""
    layouts = side_by_side.layout_node()
    settings = qt.QSettings()
    if layouts and str(settings.value(_SETTING)) == str(layouts.GetViewArrangement()):
        settings.setValue(_SETTING, _own(layouts))


def _own(layouts: slicer.vtkMRMLLayoutNode) -> int:
    """Any other layout than ours or one with a plot is the user's choice, also while a result is shown."""
    layout = layouts.GetViewArrangement()
    if layout in side_by_side.LAYOUTS:
        layout = side_by_side.layout_to_return_to()
    first = (state.recall("ownViews") or {}).get("layout", side_by_side.LAYOUT_ID)
    if first not in side_by_side.LAYOUTS and "vtkMRMLPlotViewNode" in layouts.GetLayoutDescription(layout):
        return first
    return layout
