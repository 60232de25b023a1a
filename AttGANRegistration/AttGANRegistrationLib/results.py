"""A registration's result as nodes. The transform node refers to the others, so the whole is saved with the scene."""

from __future__ import annotations

import json
from typing import Any

import numpy as np
import slicer

from attgan.geometry import Volume
from attgan.job import Result
from AttGANRegistrationLib.heatmap import style_as_heatmap
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.nodes import add_volume, all_or_nothing
from AttGANRegistrationLib.transforms import add_transform_pair

SCENE_FORMAT_VERSION = "1"  # of the attributes, references and parameters that the module stores in a scene
_PREFIX = "AttGANRegistration."
_FIXED = slicer.vtkMRMLTransformNode.GetFixedNodeReferenceRole()
_MOVING = slicer.vtkMRMLTransformNode.GetMovingNodeReferenceRole()


def _referenced(role: str, description: str) -> Any:
    return property(lambda result: result.transform.GetNodeReference(role), doc=description)


class RegistrationResult:
    """The nodes of one run, found from its transform node. One that was not made, or was deleted, is None."""

    def __init__(self, transform: slicer.vtkMRMLTransformNode) -> None:
        self.transform = transform

    inverse = _referenced(_PREFIX + "inverse", "The transform that undoes `transform`.")
    warped = _referenced(_PREFIX + "warped", "The moving volume on the fixed grid.")
    jacobian = _referenced(_PREFIX + "jacobian", "Volume in the moving image for each unit of volume in the fixed one.")
    labels = _referenced(_PREFIX + "labels", "The moving labels on the fixed grid.")
    fixed = _referenced(_FIXED, "The fixed volume that was registered.")
    moving = _referenced(_MOVING, "The moving volume that was registered.")

    @property
    def report(self) -> dict[str, Any]:
        """Settings, device, seconds, quality figures and warnings."""
        return json.loads(self.transform.GetAttribute(_PREFIX + "report"))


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
