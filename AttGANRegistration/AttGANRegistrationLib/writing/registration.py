"""Adds the nodes of a registration."""

from __future__ import annotations

import json

import numpy as np
import slicer

from attgan.geometry import Volume
from attgan.job import Result
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.results import FIXED as _FIXED
from AttGANRegistrationLib.results import MOVING as _MOVING
from AttGANRegistrationLib.results import PREFIX as _PREFIX
from AttGANRegistrationLib.results import SCENE_FORMAT_VERSION, RegistrationResult
from AttGANRegistrationLib.views.heatmap import style_as_heatmap
from AttGANRegistrationLib.writing.nodes import add_volume, all_or_nothing
from AttGANRegistrationLib.writing.transforms import add_transform_pair


def add_result(result: Result, inputs: InputNodes, moving_to_world: np.ndarray) -> RegistrationResult:
    """Add the nodes, all or none. The views stay as they are."""
    onto_fixed = f"to {inputs.fixed.GetName()}"
    name = f"{inputs.moving.GetName()} {onto_fixed}"
    with all_or_nothing():
        transform, inverse = add_transform_pair(result.transform, moving_to_world, name)
        parts = {
            "inverse": inverse,
            "warped": _add_warped(result.warped, inputs.moving, f"{name} warped"),
            "jacobian": add_volume(result.jacobian, f"{name} Jacobian"),
        }
        style_as_heatmap(parts["jacobian"])
        if result.labels is not None and inputs.moving_labels is not None:
            labels_name = f"{inputs.moving_labels.GetName()} {onto_fixed} warped"
            parts["labels"] = _add_labels(result.labels, inputs.moving_labels, labels_name)

        for role, node in parts.items():
            transform.SetNodeReferenceID(_PREFIX + role, node.GetID())
        for node, fixed, moving in ((transform, inputs.fixed, inputs.moving), (inverse, inputs.moving, inputs.fixed)):
            node.SetNodeReferenceID(_FIXED, fixed.GetID())
            node.SetNodeReferenceID(_MOVING, moving.GetID())
        transform.SetAttribute(_PREFIX + "formatVersion", SCENE_FORMAT_VERSION)
        transform.SetAttribute(_PREFIX + "report", json.dumps(result.report))
    return RegistrationResult(transform)


def _add_warped(volume: Volume, source: slicer.vtkMRMLVolumeNode, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    node = add_volume(volume, name)
    node.SetVoxelValueQuantity(source.GetVoxelValueQuantity())
    node.SetVoxelValueUnits(source.GetVoxelValueUnits())
    display, original = node.GetDisplayNode(), source.GetDisplayNode()
    if isinstance(original, slicer.vtkMRMLScalarVolumeDisplayNode):
        display.SetAndObserveColorNodeID(original.GetColorNodeID())
        display.AutoWindowLevelOff()
        display.SetWindowLevel(original.GetWindow(), original.GetLevel())
    return node


def _add_labels(volume: Volume, source: slicer.vtkMRMLVolumeNode, name: str) -> slicer.vtkMRMLLabelMapVolumeNode:
    node = add_volume(volume, name, "vtkMRMLLabelMapVolumeNode")
    display, original = node.GetDisplayNode(), source.GetDisplayNode()
    display.SetSliceIntersectionThickness(1)
    if isinstance(original, slicer.vtkMRMLLabelMapVolumeDisplayNode):
        display.SetAndObserveColorNodeID(original.GetColorNodeID())  # it holds the names too
    return node
