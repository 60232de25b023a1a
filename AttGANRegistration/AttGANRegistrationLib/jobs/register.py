"""A registration: its task for the worker, and its nodes, which are added all or none. The views stay as they are."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.inspection.subject import LabelLayer
from attgan.job import Inputs, Tick
from attgan.settings import Settings
from attgan.worker import packing
from attgan.worker.packing import PackedResult
from attgan.worker.protocol import Job
from AttGANRegistrationLib.jobs.guides import guides_behind, remember_guides, scored_points
from AttGANRegistrationLib.jobs.placement import check_none_left_behind, unregistered_position
from AttGANRegistrationLib.jobs.review import add_review, begin_result
from AttGANRegistrationLib.jobs.run import Task
from AttGANRegistrationLib.results import (
    FIXED,
    MOVING,
    OUTPUTS,
    PREFIX,
    SCALE,
    RegistrationResult,
    all_results,
    was_one_patient,
)
from AttGANRegistrationLib.scene.inputs import Guides, InputNodes, check_node, is_under
from AttGANRegistrationLib.scene.nodes import add_volume, all_or_nothing, remove_nodes
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.transform_nodes import add_transform
from AttGANRegistrationLib.scene.transforms import TransformCopy
from AttGANRegistrationLib.views import layers as views
from AttGANRegistrationLib.views.heatmap import style_attention


def add_registration(
    outcome: PackedResult,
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
        transform = add_transform(outcome.forward, _("{name} transform").format(name=name), (), into_moving)
        transform.SetAttribute(PREFIX + "report", json.dumps(outcome.report))
        result = RegistrationResult(transform)
        begin_result(result, name, nodes, parent, replaced.folder if replaced else None)
        take_turn()
        if "inverse" in outputs:
            out_of_moving = parent_copy.links(inverse=True) if parent_copy else ()
            inverse = add_transform(outcome.inverse, _("{name} inverse").format(name=name), out_of_moving)
            inverse.SetNodeReferenceID(FIXED, nodes.moving and nodes.moving.GetID())
            inverse.SetNodeReferenceID(MOVING, nodes.fixed and nodes.fixed.GetID())
            result.keep("inverse", inverse)
        if left_out := outcome.report["quality"].get("landmarks_left_out"):
            outcome.review.inspection.figures["landmarks_left_out"] = left_out
        add_review(result, outcome.review, name, outputs)
        for scale, attention in outcome.attention.items():
            volume = add_volume(attention, _("{name} attention {scale}").format(name=name, scale=scale))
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


@dataclass(frozen=True)
class Registration:
    nodes: InputNodes
    settings: Settings
    initial: slicer.vtkMRMLTransformNode | None = None
    outputs: Collection[str] = OUTPUTS
    replace: RegistrationResult | None = None
    region: Callable[[Volume], Volume] | None = None  # from the fixed image to the mask in which `initial` is mended

    def check(self) -> None:
        """Raise `InputError` for the first reason why this cannot run."""
        if self.nodes.fixed is None:
            raise InputError(_("choose a fixed volume"))
        if self.nodes.moving is None:
            raise InputError(_("choose a moving volume"))
        self.nodes.check()
        self.settings.check_recipe()
        if self.initial is not None:
            check_node(self.initial, "initial", "vtkMRMLTransformNode")
        if self.settings.model and not Path(self.settings.model).is_file():
            raise InputError(_('there is no model file "{path}"').format(path=self.settings.model))
        if not set(self.outputs) <= set(OUTPUTS):
            raise InputError(_("outputs must be a list of some of {names}").format(names=", ".join(OUTPUTS)))
        if self.replace is not None:
            self._check_replaced()
        check_none_left_behind(self.nodes)

    def task(self) -> Task:
        """Takes copies of the inputs now, so changing them during the run does no harm."""
        self.check()
        parent = self.nodes.moving.GetParentTransformNode()
        start = self.initial
        if start is not None and is_under(self.nodes.moving, start):
            start = parent  # the rest of the chain counts too
        # A start takes the place of the moving volume's parent, so with one the engine works below that parent.
        frame = parent if start is not None else None
        parts, masks = self.nodes.read(lambda _node: frame)
        guides = self.nodes.read_guides(lambda _node: frame)
        guides_below_parent = self.nodes.read_guides(lambda _node: parent)
        if guides:
            parts["fixed_guides"], parts["moving_guides"] = guides
        start_copy = TransformCopy(start) if start else None
        parent_copy = TransformCopy(parent) if parent is not None and start is None else None
        name = _("{moving} to {fixed}").format(moving=self.nodes.moving.GetName(), fixed=self.nodes.fixed.GetName())
        earlier_guides: list[Guides] = []
        left_out = 0
        if self.region:
            name = _("{name} mended").format(name=name)
            parts["region"] = self.region(parts["fixed"])
            parts["as_one_patient"] = was_one_patient(self.initial)
            earlier_guides = guides_behind(start)  # the field that is kept still follows them
            if parts["fixed_points"]:
                scored = scored_points(parts["fixed_points"], parts["moving_points"], earlier_guides)
                parts["fixed_points"], parts["moving_points"], left_out = scored
        context: dict[str, Any] = {key: parts.pop(key) for key in ("fixed_structures", "moving_structures")}
        labels = {side: _label_map(context[f"{side}_structures"]) for side in ("fixed", "moving")}
        parts |= {"moving_labels": labels["moving"], "fixed_labels": labels["moving"] and labels["fixed"]}
        parts.update(masks)
        context |= {"name": name, "before": unregistered_position(frame) if frame else np.eye(4)}

        def prepare(tick: Tick) -> Job:
            initial = start_copy.forward(parts["fixed"].grid, tick) if start_copy else None
            return partial(packing.register, Inputs(**parts, initial=initial), self.settings, context)

        def collect(outcome: PackedResult) -> RegistrationResult:
            if left_out:
                quality = outcome.report["quality"]
                quality["landmarks_left_out"] = quality.get("landmarks_left_out", 0) + left_out
            result = add_registration(outcome, name, self.nodes, parent, parent_copy, self.outputs, self.replace)
            remember_guides(result.transform, earlier_guides + ([guides_below_parent] if guides_below_parent else []))
            return result

        return Task(prepare, collect, tuple(self.nodes.by_role().values()))

    def _check_replaced(self) -> None:
        if not isinstance(self.replace, RegistrationResult):
            raise InputError(_("replace must be the result of a registration"))
        check_node(self.replace.transform, "replace", "vtkMRMLTransformNode")
        doomed = [self.replace.transform, *self.replace.owned_nodes()]
        for node in filter(None, (*self.nodes.by_role().values(), self.initial)):
            if any(node is part or is_under(node, part) for part in doomed):
                words = _('"{name}" is part of the result to be replaced, or under its transform')
                raise InputError(words.format(name=node.GetName()))


def _label_map(layers: tuple[LabelLayer, ...]) -> Volume | None:
    """The engine carries a label map itself. Segments are carried afterwards, at their own resolution."""
    return layers[0].labels if layers and not layers[0].paired_by_name else None
