"""Adds the nodes of a registration, all or none. The views stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Collection

import slicer
from slicer.i18n import tr as _

from attgan.job import Result
from attgan.tasks import Review
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.reading.transforms import TransformCopy
from AttGANRegistrationLib.results import FIXED, MOVING, PREFIX, SCALE, RegistrationResult, all_results
from AttGANRegistrationLib.views import layers as views
from AttGANRegistrationLib.views.heatmap import style_attention
from AttGANRegistrationLib.writing.nodes import add_volume, all_or_nothing, remove_nodes
from AttGANRegistrationLib.writing.review import add_review, begin_result
from AttGANRegistrationLib.writing.transforms import add_transform


def add_registration(
    outcome: Result,
    review: Review,
    name: str,
    nodes: InputNodes,
    parent: slicer.vtkMRMLTransformNode | None,
    parent_copy: TransformCopy | None,
    outputs: Collection[str],
    replaced: RegistrationResult | None,
) -> RegistrationResult:
    """The transform takes the place of `parent`, the moving volume's.

    If the engine worked above that parent, `parent_copy` leads from there into the volume's own coordinates.
    """
    if replaced is not None and not slicer.mrmlScene.IsNodePresent(replaced.transform):
        replaced = None
    with all_or_nothing():
        into_moving = parent_copy.links() if parent_copy else ()
        transform = add_transform(outcome.transform.forward, _("{name} transform").format(name=name), (), into_moving)
        transform.SetAttribute(PREFIX + "report", json.dumps(outcome.report))
        result = RegistrationResult(transform)
        begin_result(result, name, nodes, parent, replaced.folder if replaced else None)
        if "inverse" in outputs:
            out_of_moving = parent_copy.links(inverse=True) if parent_copy else ()
            inverse = add_transform(outcome.transform.inverse, _("{name} inverse").format(name=name), out_of_moving)
            inverse.SetNodeReferenceID(FIXED, nodes.moving.GetID())
            inverse.SetNodeReferenceID(MOVING, nodes.fixed.GetID())
            result.keep("inverse", inverse)
        if left_out := outcome.report["quality"].get("landmarks_left_out"):
            review.inspection.figures["landmarks_left_out"] = left_out
        add_review(result, review, name, outputs)
        for scale, gate in outcome.attention.items():
            volume = add_volume(gate, _("{name} attention {scale}").format(name=name, scale=scale))
            volume.SetAttribute(SCALE, scale)
            style_attention(result.own(volume), scale)
    if replaced is not None:
        _replace(replaced, result)
    return result


def _replace(old: RegistrationResult, new: RegistrationResult) -> None:
    """What lay under the old transforms goes under the new ones, if they move the same volume."""
    if old.moving is new.moving:
        successors = {old.transform: new.transform, old.inverse: new.inverse}
        for node in slicer.util.getNodesByClass("vtkMRMLTransformableNode"):
            if (parent := node.GetParentTransformNode()) and successors.get(parent):
                node.SetAndObserveTransformNodeID(successors[parent].GetID())
        for later in all_results():
            if later.movingFrame is old.transform:
                later.refer("movingFrame", new.transform)
    views.forget(old)
    remove_nodes([old.transform, *old.owned_nodes()])
    for node in (new.transform, *new.owned_nodes()):
        plain_name = re.sub(r"_\d+$", "", node.GetName())
        if slicer.mrmlScene.GetFirstNodeByName(plain_name) is None:
            node.SetName(plain_name)
