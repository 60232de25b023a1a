"""A registration as a task for the worker."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan import tasks
from attgan.errors import InputError
from attgan.exchange import Job
from attgan.geometry import Volume
from attgan.inspection.subject import LabelLayer
from attgan.job import Inputs, Result, Tick
from attgan.settings import Settings
from AttGANRegistrationLib.guides import remember_guides
from AttGANRegistrationLib.inputs import InputNodes, check_node, is_under
from AttGANRegistrationLib.reading.transforms import TransformCopy
from AttGANRegistrationLib.results import OUTPUTS, RegistrationResult
from AttGANRegistrationLib.running.placement import check_none_left_behind, unregistered_position
from AttGANRegistrationLib.running.run import Task
from AttGANRegistrationLib.writing.registration import add_registration


@dataclass(frozen=True)
class Registration:
    nodes: InputNodes
    settings: Settings
    initial: slicer.vtkMRMLTransformNode | None = None
    outputs: Collection[str] = OUTPUTS
    replace: RegistrationResult | None = None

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
        parent, start = self.nodes.moving.GetParentTransformNode(), self.initial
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
        context: dict[str, Any] = {key: parts.pop(key) for key in ("fixed_structures", "moving_structures")}
        labels = {side: _label_map(context[f"{side}_structures"]) for side in ("fixed", "moving")}
        parts |= {"moving_labels": labels["moving"], "fixed_labels": labels["moving"] and labels["fixed"]}
        parts.update(masks)
        context |= {"name": name, "before": unregistered_position(frame) if frame else np.eye(4)}

        def prepare(tick: Tick) -> Job:
            initial = start_copy.forward(parts["fixed"].grid, tick) if start_copy else None
            return partial(tasks.register, Inputs(**parts, initial=initial), self.settings, context)

        def collect(outcome: tuple[Result, tasks.Review]) -> RegistrationResult:
            result = add_registration(*outcome, name, self.nodes, parent, parent_copy, self.outputs, self.replace)
            remember_guides(result.transform, [guides_below_parent] if guides_below_parent else [])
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
