"""A result as nodes. One node, its anchor, holds the figures and refers to the others, so a scene saves the whole."""

from __future__ import annotations

import json
from typing import Any

import slicer

SCENE_FORMAT_VERSION = "2"  # of the attributes, references and parameters that the module stores in a scene
PREFIX = "AttGANRegistration."
FIXED = slicer.vtkMRMLTransformNode.GetFixedNodeReferenceRole()
MOVING = slicer.vtkMRMLTransformNode.GetMovingNodeReferenceRole()
_OWNED = PREFIX + "owned"


def _referenced(role: str, description: str) -> Any:
    return property(lambda result: result.anchor.GetNodeReference(role), doc=description)


class InspectionResult:
    """The nodes that judge one transform. One that was not made, or was deleted, is None."""

    def __init__(self, anchor: slicer.vtkMRMLNode) -> None:
        self.anchor = anchor

    transform = _referenced(PREFIX + "transform", "Aligns the moving volume, as its parent.")
    inverse = _referenced(PREFIX + "inverse", "The stored transform that undoes `transform`.")
    fixed = _referenced(FIXED, "The fixed volume.")
    moving = _referenced(MOVING, "The moving volume.")
    movingFrame = _referenced(PREFIX + "movingFrame", "The moving volume's parent, whose place `transform` takes.")
    warped = _referenced(PREFIX + "warped", "The moving volume on the fixed grid.")
    jacobian = _referenced(PREFIX + "jacobian", "Volume in the moving image for each unit of volume in the fixed one.")
    labels = _referenced(PREFIX + "labels", "The moving label map or segmentation, carried onto the fixed image.")
    fixedLabels = _referenced(PREFIX + "fixedLabels", "The label map or segmentation that `labels` is scored against.")
    folds = _referenced(PREFIX + "folds", "A label map of the folded cells, numbered by cluster. None without folds.")
    inverseError = _referenced(PREFIX + "inverseError", "The miss after going forward and back, in millimetres.")

    @property
    def figures(self) -> dict[str, Any] | None:
        """The verdict and every figure, as `attgan inspect --json` prints them."""
        return json.loads(self.anchor.GetAttribute(PREFIX + "figures") or "null")

    def node(self, role: str) -> slicer.vtkMRMLNode | None:
        return self.anchor.GetNodeReference(PREFIX + role)

    def refer(self, role: str, node: slicer.vtkMRMLNode | None) -> None:
        """Remember a node of the user's."""
        self.anchor.SetNodeReferenceID(PREFIX + role, node and node.GetID())

    def keep(self, role: str, node: slicer.vtkMRMLNode) -> slicer.vtkMRMLNode:
        """Make a new node part of this result: it joins the result's folder, and goes when the result is replaced."""
        self.refer(role, node)
        self.anchor.AddNodeReferenceID(_OWNED, node.GetID())
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        if anchor_item := tree.GetItemByDataNode(self.anchor):
            tree.CreateItem(tree.GetItemParent(anchor_item), node)
        return node

    def owned_nodes(self) -> list[slicer.vtkMRMLNode]:
        count = self.anchor.GetNumberOfNodeReferences(_OWNED)
        return list(filter(None, (self.anchor.GetNthNodeReference(_OWNED, number) for number in range(count))))


class RegistrationResult(InspectionResult):
    """The nodes of one registration. Its anchor is its transform."""

    transform = property(lambda result: result.anchor, doc=InspectionResult.transform.__doc__)

    @property
    def report(self) -> dict[str, Any]:
        """Settings, device, seconds, quality figures and warnings."""
        return json.loads(self.anchor.GetAttribute(PREFIX + "report"))


def result_at(anchor: slicer.vtkMRMLNode | None) -> InspectionResult | None:
    """The result whose anchor this is, if it is one."""
    if anchor is None or not anchor.GetAttribute(PREFIX + "formatVersion"):
        return None
    return RegistrationResult(anchor) if anchor.GetAttribute(PREFIX + "report") else InspectionResult(anchor)
