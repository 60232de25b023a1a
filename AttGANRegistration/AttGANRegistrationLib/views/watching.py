"""Keeps the views right as scenes are loaded and closed, and as nodes are deleted."""

from __future__ import annotations

import slicer

from AttGANRegistrationLib.results import PREFIX, result_at
from AttGANRegistrationLib.views import flicker, legends, memory, overlays, props, side_by_side
from AttGANRegistrationLib.writing.nodes import remove_nodes


def watch_scene() -> None:
    scene = slicer.mrmlScene
    scene.AddObserver(scene.StartImportEvent, lambda *_: side_by_side.register_layout())
    # Last, so that the loaded fields have their interpolation back before a grid is drawn from them.
    scene.AddObserver(scene.EndImportEvent, _resume, -10.0)
    scene.AddObserver(scene.StartCloseEvent, _close)
    scene.AddObserver(scene.NodeRemovedEvent, _drop_orphans)
    scene.AddObserver(scene.EndBatchProcessEvent, _drop_orphans)


def _resume(*_: object) -> None:
    _adopt_saved_grids()
    result = result_at(memory.recall_node("result"))
    if result and slicer.app.layoutManager():
        overlays.draw(result, memory.recall("plan"))
        legends.refresh()


def _adopt_saved_grids() -> None:
    """A scene of format 1 holds a line model for each view that showed the grid."""
    grids = [it for it in slicer.util.getNodesByClass("vtkMRMLModelNode") if it.GetAttribute(PREFIX + "GridView")]
    if grids and slicer.app.layoutManager():
        memory.store_node("result", grids[0].GetNodeReference(PREFIX + "gridTransform"))
        memory.store("plan", {"grid": [grid.GetAttribute(PREFIX + "GridView") for grid in grids]})
        remove_nodes(grids)


def _close(*_: object) -> None:
    overlays.stop()
    side_by_side.leave()  # Slicer keeps the layout of a closed scene


def _drop_orphans(*_: object) -> None:
    if not slicer.mrmlScene.IsBatchProcessing() and memory.recall("plan"):
        props.hide_orphans(all_of_them=memory.recall_node("result") is None)
        flicker.stop_if_orphaned()
