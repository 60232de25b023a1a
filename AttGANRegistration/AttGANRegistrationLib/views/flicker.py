"""Swaps the fixed and the warped volume in the slice views, so that whatever is not aligned jumps."""

from __future__ import annotations

import functools

import qt
import slicer

from AttGANRegistrationLib.results import result_at
from AttGANRegistrationLib.scene.pacing import holds_clicks
from AttGANRegistrationLib.views import state

_PERIOD_MS = 500


@functools.cache
def timer() -> qt.QTimer:
    ticking = qt.QTimer()
    ticking.interval = _PERIOD_MS
    ticking.connect("timeout()", _swap)
    return ticking


def stop_if_orphaned() -> None:
    if _pair() is None:
        timer().stop()


def _pair() -> tuple[str, str] | None:
    result = result_at(state.recall_node("result"))
    return (result.fixed.GetID(), result.warped.GetID()) if result and result.fixed and result.warped else None


def _swap() -> None:
    """A view in which the user has put another volume keeps it."""
    if holds_clicks():  # the views are being filled, maybe with the two side by side
        return
    pair = _pair() or ()
    views = [
        it for it in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode") if it.GetBackgroundVolumeID() in pair
    ]
    if not (pair and views):
        timer().stop()
        return
    following = pair[views[0].GetBackgroundVolumeID() == pair[0]]
    for layers in views:
        layers.SetBackgroundVolumeID(following)
