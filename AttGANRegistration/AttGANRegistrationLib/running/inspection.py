"""The inspection of any transform, and the repair of its folds, as tasks for the worker."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan import tasks
from attgan.errors import InputError
from attgan.exchange import Job
from attgan.geometry import Mapping
from attgan.inspection.subject import Subject
from attgan.job import Tick
from AttGANRegistrationLib.inputs import InputNodes, check_node, is_under
from AttGANRegistrationLib.reading.transforms import TransformCopy
from AttGANRegistrationLib.results import InspectionResult, result_at
from AttGANRegistrationLib.running.run import Task
from AttGANRegistrationLib.writing.inspection import add_inspection, add_repair

TransformNode: TypeAlias = slicer.vtkMRMLTransformNode


@dataclass(frozen=True)
class Inspection:
    transform: TransformNode
    nodes: InputNodes
    inverse: TransformNode | None = None

    def check(self) -> None:
        """Raise `InputError` for the first reason why this cannot run."""
        if self.transform is None:
            raise InputError(_("choose a transform"))
        check_node(self.transform, "transform", "vtkMRMLTransformNode")
        if self.inverse is not None:
            check_node(self.inverse, "inverse", "vtkMRMLTransformNode")
        self.nodes.check()
        if self.nodes.fixed is None and self.transform.IsTransformToWorldLinear():
            raise InputError(_("choose a fixed volume: a linear transform has no extent of its own"))

    def task(self) -> Task:
        transform, inverse, frame = self._placement()
        name = _("{transform} inspection").format(transform=transform.GetName())
        read = self._reader(transform.GetName())

        def prepare(tick: Tick) -> Job:
            return partial(tasks.review, *read(tick)[:2])

        def collect(review: tasks.Review) -> InspectionResult:
            return add_inspection(review, name, transform, inverse, self.nodes, frame)

        return Task(prepare, collect, (transform, *self.nodes.by_role().values()))

    def repair_task(self) -> Task:
        transform, _inverse, frame = self._placement()
        name = _("{transform} repaired").format(transform=transform.GetName())
        read = self._reader(name)

        def collect(outcome: tuple[Mapping, tasks.Review]) -> InspectionResult:
            return add_repair(*outcome, name, transform, self.nodes, frame)

        return Task(lambda tick: partial(tasks.repair, *read(tick)), collect, tuple(self.nodes.by_role().values()))

    def _placement(self) -> tuple[TransformNode, TransformNode | None, TransformNode | None]:
        """The transform that is judged, its stored inverse, and the parent of the moving volume that it replaces."""
        self.check()
        transform, moving = self.transform, self.nodes.moving
        frame = moving and moving.GetParentTransformNode()
        if is_under(moving, transform):  # it is shown aligned, by all of its parents together
            ours = result_at(frame)
            transform, frame = frame, ours and ours.movingFrame
        ours = result_at(transform)
        unchained = ours is not None and transform.GetParentTransformNode() is None
        return transform, self.inverse or (ours.inverse if ours and unchained else None), frame

    def _reader(self, name: str) -> Callable[[Tick], tuple[Subject, dict[str, Any], bool]]:
        """Takes copies now. Sampling them is slow, so it is left to the function that is returned."""
        transform, inverse, frame = self._placement()
        parts, masks = self.nodes.read(lambda node: transform if is_under(node, transform) else frame)
        forward, stored_inverse = TransformCopy(transform), TransformCopy(inverse) if inverse else None
        fixed_grid, moving_grid = (parts[side] and parts[side].grid for side in ("fixed", "moving"))
        before = unregistered_position(frame)

        def read(tick: Tick) -> tuple[Subject, dict[str, Any], bool]:
            backward = forward.backward(moving_grid, tick)
            known_inverse = backward or (stored_inverse.forward(moving_grid, tick) if stored_inverse else None)
            subject = Subject(forward.forward(fixed_grid, tick), known_inverse, name, before=before, **parts)
            return subject, masks, backward is not None

        return read


def unregistered_position(parent: TransformNode | None) -> np.ndarray:
    """From the world into the coordinates below the moving volume's parent, as far as a matrix can say it."""
    if parent is None or not parent.IsTransformToWorldLinear():
        return np.eye(4)
    return np.linalg.inv(slicer.util.arrayFromTransformMatrix(parent, toWorld=True))
