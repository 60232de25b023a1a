"""Keeps the views right as scenes are loaded and closed, nodes are deleted, views are resized, and Slicer quits."""

from __future__ import annotations

import slicer
import vtk

from AttGANRegistrationLib.results import PREFIX, result_at
from AttGANRegistrationLib.scene.nodes import remove_nodes
from AttGANRegistrationLib.views import flicker, legends, overlays, plots, side_by_side, state, user_views

_sizes: dict[str, tuple[int, ...]] = {}  # by the ID of a slice view


def watch_scene() -> None:
    scene = slicer.mrmlScene
    scene.AddObserver(scene.StartImportEvent, lambda *_: side_by_side.register_layouts())
    # Last, so that the loaded fields have their interpolation back before a grid is drawn from them.
    scene.AddObserver(scene.EndImportEvent, _resume, -10.0)
    scene.AddObserver(scene.StartCloseEvent, _close)
    scene.AddObserver(scene.EndCloseEvent, lambda *_: user_views.guard_layers())
    scene.AddObserver(scene.NodeRemovedEvent, _drop_orphans)
    scene.AddObserver(scene.EndBatchProcessEvent, _drop_orphans)
    scene.AddObserver(scene.NodeAddedEvent, _watch_new_view)
    for view in slicer.util.getNodesByClass("vtkMRMLSliceNode"):
        _watch_size(view)
    slicer.app.connect("aboutToQuit()", user_views.store_for_next_start)


@vtk.calldata_type(vtk.VTK_OBJECT)
def _watch_new_view(_scene: object, _event: str, node: slicer.vtkMRMLNode) -> None:
    if node.IsA("vtkMRMLSliceNode"):
        _watch_size(node)


def _watch_size(view: slicer.vtkMRMLSliceNode) -> None:
    view.AddObserver(vtk.vtkCommand.ModifiedEvent, _follow_size)


def _follow_size(view: slicer.vtkMRMLSliceNode, _event: str) -> None:
    if _sizes.get(view.GetID()) != view.GetDimensions() and not slicer.mrmlScene.IsBatchProcessing():
        _sizes[view.GetID()] = view.GetDimensions()
        legends.fit_to_views()


def _resume(*_: object) -> None:
    _adopt_saved_grids()
    user_views.guard_layers()
    plots.follow_views()
    result = result_at(state.recall_node("result"))
    if result and slicer.app.layoutManager():
        plan = state.recall("plan")
        if "sideBySide" in plan:
            side_by_side.mend(result)
        side_by_side.prepare_views()
        overlays.draw(result, plan)
        legends.refresh()


def _adopt_saved_grids() -> None:
    """A scene of format 1 holds a line model for each view that showed the grid."""
    grids = [it for it in slicer.util.getNodesByClass("vtkMRMLModelNode") if it.GetAttribute(PREFIX + "GridView")]
    if grids and slicer.app.layoutManager():
        state.store_node("result", grids[0].GetNodeReference(PREFIX + "gridTransform"))
        state.store("plan", {"grid": [grid.GetAttribute(PREFIX + "GridView") for grid in grids]})
        remove_nodes(grids)


def _close(*_: object) -> None:
    overlays.stop()
    user_views.bring_back()


def _drop_orphans(*_: object) -> None:
    if not slicer.mrmlScene.IsBatchProcessing() and state.recall("plan"):
        overlays.remove_orphans(all_of_them=state.recall_node("result") is None)
        flicker.stop_if_orphaned()
