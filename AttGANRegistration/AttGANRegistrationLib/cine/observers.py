"""Keeps the figures in step with edits, and a loaded result right, whether or not the panel is ever opened."""

from __future__ import annotations

from functools import cache

import qt
import slicer
import vtk

from AttGANRegistrationLib.cine import measuring, tissue_grid, views
from AttGANRegistrationLib.cine.fields import restore_interpolation
from AttGANRegistrationLib.cine.nodes import anchors
from AttGANRegistrationLib.cine.result import all_results
from AttGANRegistrationLib.cine.sequences import Node
from AttGANRegistrationLib.scene.pacing import when_settled
from AttGANRegistrationLib.views import overlays, slice_models, state

_QUIET_MS = 300  # after the last edit


def watch_cines() -> None:
    scene = slicer.mrmlScene
    scene.AddObserver(scene.NodeAddedEvent, _watch_browser)
    scene.AddObserver(scene.EndImportEvent, _resume, -20.0)  # after the pairs' views, which clear all drawings
    scene.AddObserver(scene.StartCloseEvent, lambda *_event: tissue_grid.stop())
    scene.AddObserver(scene.NodeRemovedEvent, _drop_orphans)
    scene.AddObserver(scene.EndBatchProcessEvent, _drop_orphans)


@cache
def _timer() -> qt.QTimer:
    timer = qt.QTimer()
    timer.setSingleShot(True)
    timer.connect("timeout()", lambda: when_settled(_measure))
    return timer


@vtk.calldata_type(vtk.VTK_OBJECT)
def _watch_browser(_scene: object, _event: str, node: Node) -> None:
    if node.IsA("vtkMRMLSequenceBrowserNode"):
        for event in (node.ProxyNodeModifiedEvent, node.SequenceNodeModifiedEvent):
            node.AddObserver(event, lambda *_event: _timer().start(_QUIET_MS))


def _measure() -> None:
    if slicer.mrmlScene.IsBatchProcessing():
        _timer().start(_QUIET_MS)
        return
    for result in all_results():
        measuring.update(result)


def _resume(*_event: object) -> None:
    for result in all_results():
        restore_interpolation(result)
        if result.browser:
            result.browser.Modified()  # the proxies were saved apart from their sequences
        if not (result.transforms and result.inverses):  # it could not be measured again
            measuring.note_as_measured(result)
    views.resume()
    _timer().start(_QUIET_MS)


def _drop_orphans(*_event: object) -> None:
    if not slicer.mrmlScene.IsBatchProcessing() and views.is_up():
        overlays.remove_orphans(all_of_them=state.recall_node("cine") not in anchors())
        if not slice_models.are_up():
            tissue_grid.stop()
