"""Adds the nodes of an inspection or a repair, all or none. The transform that was judged stays as it is."""

from __future__ import annotations

from typing import TypeAlias

import slicer

from attgan.geometry import Mapping
from attgan.tasks import Review
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.writing.nodes import add_node, all_or_nothing
from AttGANRegistrationLib.writing.review import add_review, begin_result
from AttGANRegistrationLib.writing.transforms import add_transform

TransformNode: TypeAlias = slicer.vtkMRMLTransformNode


def add_inspection(
    review: Review,
    name: str,
    transform: TransformNode,
    inverse: TransformNode | None,
    nodes: InputNodes,
    frame: TransformNode | None,
) -> InspectionResult:
    """Its anchor is the summary table."""
    with all_or_nothing():
        result = InspectionResult(add_node("vtkMRMLTableNode", name))
        begin_result(result, name, nodes, frame)
        result.refer("transform", transform)
        result.refer("inverse", inverse)
        result.refer("table.summary", result.anchor)
        add_review(result, review, name)
    return result


def add_repair(
    mended: Mapping, review: Review, name: str, original: TransformNode, nodes: InputNodes, frame: TransformNode | None
) -> InspectionResult:
    """Its anchor is the fold-free copy."""
    with all_or_nothing():
        result = InspectionResult(add_transform(mended, name))
        begin_result(result, name, nodes, frame)
        result.refer("original", original)
        add_review(result, review, name)
    return result
