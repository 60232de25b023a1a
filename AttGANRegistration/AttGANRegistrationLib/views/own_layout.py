"""The user's own layout, in place of one that a result brought: Slicer keeps it after a scene, and after quitting."""

from __future__ import annotations

import qt
import slicer

from AttGANRegistrationLib.views import memory, side_by_side

_SETTING = "MainWindow/layout"


def bring_back() -> None:
    if (layouts := side_by_side.layout_node()) and (own := _own(layouts)) != layouts.GetViewArrangement():
        layouts.RemoveAllMaximizedViewNodes()
        layouts.SetViewArrangement(own)


def store_for_next_start() -> None:
    """The main window has just stored the layout that it shows, unless it is set to store none."""
    layouts, settings = side_by_side.layout_node(), qt.QSettings()
    if layouts and str(settings.value(_SETTING)) == str(layouts.GetViewArrangement()):
        settings.setValue(_SETTING, _own(layouts))


def _own(layouts: slicer.vtkMRMLLayoutNode) -> int:
    """Any other layout than Before / after or one with a plot is the user's choice, also while a result is shown."""
    layout = layouts.GetViewArrangement()
    if layout == side_by_side.LAYOUT_ID:
        layout = side_by_side.layout_to_return_to()
    first = (memory.recall("ownViews") or {}).get("layout", side_by_side.LAYOUT_ID)
    if first != side_by_side.LAYOUT_ID and "vtkMRMLPlotViewNode" in layouts.GetLayoutDescription(layout):
        return first
    return layout
