"""A result as nodes. One node, its anchor, holds the figures and refers to the others, so a scene saves the whole."""

from __future__ import annotations

import json
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.figures import WorstPlace
from attgan.inspection.versions import upgraded
from attgan.migrations import SCENE_FORMAT
from attgan.report.schema import PairReport, was_one_patients
from attgan.report.tables import Table, tables
from AttGANRegistrationLib.scene.inputs import MASK_ROLES, InputNodes, is_under
from AttGANRegistrationLib.scene.pacing import take_turn

SCENE_FORMAT_VERSION = str(SCENE_FORMAT)
OUTPUTS = ("warped", "jacobian", "inverse", "inverseError", "tables")  # those that a registration can leave out
TABLES = ("summary", "pass_fail", "volume_change", "structures", "landmarks", "worst_places", "folds", "histogram")
PREFIX = "AttGANRegistration."
FIXED = slicer.vtkMRMLTransformNode.GetFixedNodeReferenceRole()
MOVING = slicer.vtkMRMLTransformNode.GetMovingNodeReferenceRole()
SCALE = PREFIX + "attentionScale"
_OWNED = PREFIX + "owned"
_INPUT_REFERENCES = {role.name: PREFIX + role.name for role in fields(InputNodes)} | {"fixed": FIXED, "moving": MOVING}


def _referenced(role: str, description: str) -> Any:
    return property(lambda result: result.anchor.GetNodeReference(role), doc=description)


@lru_cache(1)  # the nodes and several parts of the panel ask in turn
def _tables_of(stored_figures: str) -> tuple[Table, ...]:
    return tuple(tables(upgraded(json.loads(stored_figures))))


@dataclass(frozen=True)
class ResultNodes:
    anchor: slicer.vtkMRMLNode

    @property
    def folder(self) -> int | None:
        """The item of the subject hierarchy that holds the nodes, unless the user has moved the anchor out of it."""
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        item = tree.GetItemByDataNode(self.anchor)
        parent = item and tree.GetItemParent(item)
        return parent if parent and tree.GetItemAttribute(parent, PREFIX + "result") else None

    def node(self, role: str) -> slicer.vtkMRMLNode | None:
        return self.anchor.GetNodeReference(PREFIX + role)

    def refer(self, role: str, node: slicer.vtkMRMLNode | None) -> None:
        """Remember a node of the user's."""
        present = node is not None and slicer.mrmlScene.IsNodePresent(node)
        self.anchor.SetNodeReferenceID(PREFIX + role, node.GetID() if node and present else None)

    def open_folder(self, name: str, folder: int | None = None) -> None:
        """Mark the anchor, and put it in `folder` or in a new one."""
        self.anchor.SetAttribute(PREFIX + "formatVersion", SCENE_FORMAT_VERSION)
        tree = slicer.mrmlScene.GetSubjectHierarchyNode()
        if not folder:
            folder = tree.CreateFolderItem(tree.GetSceneItemID(), tree.GenerateUniqueItemName(name))
            tree.SetItemAttribute(folder, PREFIX + "result", "true")
        tree.CreateItem(folder, self.anchor)

    def keep(self, role: str, node: slicer.vtkMRMLNode) -> slicer.vtkMRMLNode:
        self.refer(role, node)
        return self.own(node)

    def own(self, node: slicer.vtkMRMLNode) -> slicer.vtkMRMLNode:
        """Make a new node part of this result: it joins the result's folder, and goes when the result is replaced."""
        self.anchor.AddNodeReferenceID(_OWNED, node.GetID())
        self.file_in_folder(node)
        take_turn()
        return node

    def owns(self, node: slicer.vtkMRMLNode) -> bool:
        return bool(self.anchor.HasNodeReferenceID(_OWNED, node.GetID()))

    def file_in_folder(self, node: slicer.vtkMRMLNode) -> None:
        if not node.GetHideFromEditors() and (folder := self.folder):
            slicer.mrmlScene.GetSubjectHierarchyNode().CreateItem(folder, node)


class InspectionResult(ResultNodes):
    """The nodes that judge one transform. One that was not made, or was deleted, is None."""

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
    likelyError = _referenced(PREFIX + "likelyError", "How far off each part probably is, in mm; -1 if untold.")

    @property
    def transform(self) -> slicer.vtkMRMLTransformNode:
        """Aligns the moving volume, as its parent."""
        return self.anchor if self.anchor.IsA("vtkMRMLTransformNode") else self.node("transform")

    @property
    def figures(self) -> Any:
        """The verdict and every figure, as `attgan inspect --json` prints them. None in a scene of format 1."""
        return upgraded(json.loads(self.stored_figures)) if self.stored_figures else None

    @property
    def stored_figures(self) -> str:
        """Their text, which tells cheaply whether they have changed."""
        return self.anchor.GetAttribute(PREFIX + "figures") or ""

    @property
    def figure_tables(self) -> tuple[Table, ...]:
        """The figures as the report's tables."""
        return _tables_of(self.stored_figures) if self.stored_figures else ()

    @property
    def tables(self) -> dict[str, slicer.vtkMRMLTableNode]:
        return {name: node for name in TABLES if (node := self.node(f"table.{name}"))}

    @property
    def plots(self) -> dict[str, slicer.vtkMRMLPlotChartNode]:
        return {name: node for name in TABLES if (node := self.node(f"plot.{name}"))}

    @property
    def attention(self) -> dict[str, slicer.vtkMRMLScalarVolumeNode]:
        """The generator's attention maps by scale, such as "4 mm", coarse to fine. Empty unless they were asked for."""
        return {scale: node for node in self.owned_nodes() if (scale := node.GetAttribute(SCALE))}

    @property
    def inputs(self) -> InputNodes:
        nodes = {role: self.anchor.GetNodeReference(reference) for role, reference in _INPUT_REFERENCES.items()}
        segments = {role: self.anchor.GetAttribute(f"{PREFIX}{role}Segment") or "" for role in MASK_ROLES}
        return InputNodes.with_segments(nodes, segments)

    def worst_place(self, number: int) -> WorstPlace:
        """Numbered from 1, as in the table."""
        places = dict(enumerate((self.figures or {}).get("worst_places", ()), 1))
        if number not in places:
            raise InputError(_("the result has no worst place number {number}").format(number=repr(number)))
        return places[number]

    def remember_inputs(self, nodes: InputNodes) -> None:
        for role, node in nodes.by_role().items():
            self.anchor.SetNodeReferenceID(_INPUT_REFERENCES[role], node.GetID())
            if segment := nodes.segment_of(role):
                self.anchor.SetAttribute(f"{PREFIX}{role}Segment", segment)

    def owned_nodes(self) -> list[slicer.vtkMRMLNode]:
        count = self.anchor.GetNumberOfNodeReferences(_OWNED)
        owned = [self.anchor.GetNthNodeReference(_OWNED, number) for number in range(count)]
        if not self.stored_figures:  # format 1 kept no list
            owned = [self.inverse, self.warped, self.jacobian, self.labels, *owned]
        return list(filter(None, owned))

    def route_for(self, node: slicer.vtkMRMLNode) -> dict[str, Any]:
        """How `carry` takes a node of the moving image through this result."""
        original = self.node("original")  # a repaired copy takes the place of the transform it was made from
        frame = original if original is not None and is_under(node, original) else self.movingFrame
        return {"transform": self.transform, "inverse": self.inverse, "source_frame": frame}


class RegistrationResult(InspectionResult):
    """The nodes of one registration. Its anchor is its transform."""

    @property
    def report(self) -> PairReport:
        """Settings, device, seconds, quality figures and warnings."""
        return json.loads(self.anchor.GetAttribute(PREFIX + "report"))


def result_at(anchor: slicer.vtkMRMLNode | None) -> InspectionResult | None:
    """The result whose anchor this is, if it is one."""
    if anchor is None:
        return None
    if anchor.GetAttribute(PREFIX + "report"):
        return RegistrationResult(anchor)
    return InspectionResult(anchor) if anchor.GetAttribute(PREFIX + "figures") else None


def was_one_patient(transform: slicer.vtkMRMLNode | None) -> bool:
    """Whether we made this transform for two scans of one patient. It is judged so when inspected or mended, too."""
    result = result_at(transform)
    if isinstance(result, RegistrationResult) and was_one_patients(result.report):
        return True
    return bool(result and (result.figures or {}).get("registered_as_one_patient"))


def all_results() -> list[InspectionResult]:
    return [result for node in slicer.mrmlScene.GetNodes() if (result := result_at(node)) and result.transform]
