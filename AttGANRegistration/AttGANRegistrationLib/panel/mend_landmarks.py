"""Landmark pairs for mending, placed with two clicks each: one in the fixed image, and one in the warped image.

The user sees those two side by side, while guides belong in the moving image. So the clicks are kept in one list of
the result, and become guides only when Mend is pressed.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import qt
import slicer
import vtk
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_node, remove_nodes

_ROLE = "mendLandmarks"
_POINT_LIST = "vtkMRMLMarkupsFiducialNode"


class LandmarkPlacer(slicer.util.VTKObservationMixin):
    """Leads the user through the clicks of one pair."""

    def __init__(self, tell: Callable[[str], None], on_change: Callable[[], None]) -> None:
        super().__init__()
        self._tell = tell
        self._on_change = on_change
        self._placing: slicer.vtkMRMLMarkupsFiducialNode | None = None

    def watch(self, result: InspectionResult | None) -> None:
        self.removeObservers()
        if node := result and result.node(_ROLE):
            self.addObserver(node, node.PointPositionDefinedEvent, self._go_on_soon)
            self.addObserver(node, node.PointRemovedEvent, lambda *_event: self._on_change())

    def add_pair(self, result: InspectionResult) -> None:
        """Or the second half of one that was broken off."""
        node = result.node(_ROLE) or result.keep(_ROLE, add_node(_POINT_LIST, _("Landmarks for mending")))
        node.SetDisplayVisibility(True)
        self.watch(result)
        self._ask_for_click(node)

    def stop(self) -> None:
        if self._placing is not None:
            self._placing = None
            slicer.app.applicationLogic().GetInteractionNode().SwitchToViewTransformMode()

    def clear(self, result: InspectionResult) -> None:
        self.stop()
        self._tell("")
        remove_nodes([node] if (node := result.node(_ROLE)) else [])

    def _ask_for_click(self, node: slicer.vtkMRMLMarkupsFiducialNode) -> None:
        self._placing = node
        application = slicer.app.applicationLogic()
        application.GetSelectionNode().SetReferenceActivePlaceNodeClassName(_POINT_LIST)
        application.GetSelectionNode().SetActivePlaceNodeID(node.GetID())
        application.GetInteractionNode().SwitchToSinglePlaceMode()
        if node.GetNumberOfDefinedControlPoints() % 2:
            self._tell(_("Now click the same anatomy in the Warped view."))
        else:
            self._tell(_("Click a landmark in the Fixed view."))

    def _go_on_soon(self, *_event: Any) -> None:
        qt.QTimer.singleShot(0, self._go_on)  # Slicer ends its place mode after this event

    def _go_on(self) -> None:
        node = self._placing
        if node is not None and slicer.mrmlScene.IsNodePresent(node):
            for number, row in enumerate(_placed_rows(node)):
                label = _("W{number}") if number % 2 else _("F{number}")  # short, as the two lie close
                node.SetNthControlPointLabel(row, label.format(number=number // 2 + 1))
            if node.GetNumberOfDefinedControlPoints() % 2:
                self._ask_for_click(node)
            else:
                self.stop()
                self._tell("")
        self._on_change()


def clicks_of(result: InspectionResult) -> np.ndarray:
    """In the world: fixed and warped ones in turn."""
    node = result.node(_ROLE)
    return np.array([node.GetNthControlPointPositionWorld(row) for row in _placed_rows(node)] if node else [])


def hide_clicks(result: InspectionResult) -> None:
    if node := result.node(_ROLE):
        node.SetDisplayVisibility(False)


def add_guides(result: InspectionResult) -> list[slicer.vtkMRMLMarkupsFiducialNode]:
    """The fixed and the moving guides as new, hidden nodes. Empty without any click."""
    clicks = clicks_of(result)
    if len(clicks) % 2:
        raise InputError(_("the last landmark has no partner; add it, or clear the landmarks"))
    if not len(clicks):
        return []
    to_moving = vtk.vtkGeneralTransform()
    result.transform.GetTransformFromWorld(to_moving)
    fixed = _add_hidden(_("Fixed guides for mending"), clicks[::2])
    moving = _add_hidden(
        _("Moving guides for mending"), np.array([to_moving.TransformPoint(it) for it in clicks[1::2]])
    )
    moving.SetAndObserveTransformNodeID(result.moving.GetTransformNodeID())
    return [fixed, moving]


def _add_hidden(name: str, points: np.ndarray) -> slicer.vtkMRMLMarkupsFiducialNode:
    node = add_node(_POINT_LIST, name)
    slicer.util.updateMarkupsControlPointsFromArray(node, points)
    node.SetDisplayVisibility(False)
    return node


def _placed_rows(node: slicer.vtkMRMLMarkupsFiducialNode) -> list[int]:
    """The point that follows the mouse is a row too."""
    rows = range(node.GetNumberOfControlPoints())
    return [row for row in rows if node.GetNthControlPointPositionStatus(row) == node.PositionDefined]
