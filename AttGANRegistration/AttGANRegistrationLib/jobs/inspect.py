"""The inspection or repair of any transform: its task for the worker, and its nodes, which are added all or none."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeAlias

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.subject import Subject
from attgan.job import Tick
from attgan.worker import packing
from attgan.worker.packing import PackedMapping, PackedReview
from attgan.worker.protocol import Job
from AttGANRegistrationLib.jobs.guides import guides_behind, remember_guides, scored_points
from AttGANRegistrationLib.jobs.placement import check_fixed_stays, check_none_left_behind, unregistered_position
from AttGANRegistrationLib.jobs.review import add_review, begin_result
from AttGANRegistrationLib.jobs.run import Task
from AttGANRegistrationLib.results import InspectionResult, result_at, was_one_patient
from AttGANRegistrationLib.scene.inputs import FrameOf, Guides, InputNodes, check_node, is_under
from AttGANRegistrationLib.scene.nodes import add_node, all_or_nothing
from AttGANRegistrationLib.scene.pacing import paced
from AttGANRegistrationLib.scene.transform_nodes import add_transform
from AttGANRegistrationLib.scene.transforms import TransformCopy

TransformNode: TypeAlias = slicer.vtkMRMLTransformNode


def add_inspection(
    review: PackedReview,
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
    mended: PackedMapping,
    review: PackedReview,
    name: str,
    original: TransformNode,
    nodes: InputNodes,
    frame: TransformNode | None,
) -> InspectionResult:
    """Its anchor is the fold-free copy."""
    with all_or_nothing():
        result = InspectionResult(add_transform(mended, name))
        begin_result(result, name, nodes, frame)
        result.refer("original", original)
        add_review(result, review, name)
    return result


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
        check_fixed_stays(self.nodes.fixed, self.transform)
        if not is_under(self.nodes.moving, self.transform):
            check_none_left_behind(self.nodes)
        if self.nodes.fixed is None and self.transform.IsTransformToWorldLinear():
            raise InputError(_("choose a fixed volume: a linear transform has no extent of its own"))

    def task(self) -> Task:
        transform, inverse, frame = self._placement()
        name = _("{transform} inspection").format(transform=transform.GetName())
        read, left_out = self._reader(transform.GetName(), transform, inverse, frame)

        def prepare(tick: Tick) -> Job:
            return partial(packing.review, *read(tick)[:2])

        def collect(review: PackedReview) -> InspectionResult:
            return add_inspection(_telling(review, left_out), name, transform, inverse, self.nodes, frame)

        return Task(prepare, collect, (transform, *self.nodes.by_role().values()))

    def repair_task(self) -> Task:
        transform, inverse, frame = self._placement()
        name = _("{transform} repaired").format(transform=transform.GetName())
        read, left_out = self._reader(name, transform, inverse, frame)
        guides = self._guides(transform, frame)

        def collect(outcome: tuple[PackedMapping, PackedReview]) -> InspectionResult:
            mended, review = outcome
            result = add_repair(mended, _telling(review, left_out), name, transform, self.nodes, frame)
            remember_guides(result.transform, guides)
            return result

        return Task(lambda tick: partial(packing.repair, *read(tick)), collect, tuple(self.nodes.by_role().values()))

    def _placement(self) -> tuple[TransformNode, TransformNode | None, TransformNode | None]:
        """The transform that is judged, its stored inverse, and the parent of the moving volume that it replaces."""
        self.check()
        transform, moving = self.transform, self.nodes.moving
        frame = moving and moving.GetParentTransformNode()
        if is_under(moving, transform):  # it is shown aligned, by all of its parents together
            ours = result_at(frame)
            transform = frame
            frame = ours and ours.movingFrame
        ours = result_at(transform)
        # A matrix has an exact inverse, while the stored one goes stale when the user moves its sliders.
        as_made = transform.GetParentTransformNode() is None and not transform.IsLinear()
        return transform, self.inverse or (ours.inverse if ours and as_made else None), frame

    def _guides(self, transform: TransformNode, frame: TransformNode | None) -> list[Guides]:
        """Those that guided the transform, whether or not they are still chosen; and those that are chosen."""
        chosen = self.nodes.read_guides(_frames(transform, frame))
        return guides_behind(transform) + ([chosen] if chosen else [])

    @paced()
    def _reader(
        self, name: str, transform: TransformNode, inverse: TransformNode | None, frame: TransformNode | None
    ) -> tuple[Callable[[Tick], tuple[Subject, dict[str, Any], bool]], int]:
        """Takes copies now. Sampling them is slow, so it is left to the function that is returned.

        With it comes the number of landmarks that are left out, being guides.
        """
        parts, masks = self.nodes.read(_frames(transform, frame))
        left_out = 0
        if parts["fixed_points"]:
            scored = scored_points(parts["fixed_points"], parts["moving_points"], self._guides(transform, frame))
            parts["fixed_points"], parts["moving_points"], left_out = scored
        parts["as_one_patient"] = was_one_patient(transform)
        forward = TransformCopy(transform)
        stored_inverse = TransformCopy(inverse) if inverse else None
        fixed_grid, moving_grid = (parts[side] and parts[side].grid for side in ("fixed", "moving"))
        before = unregistered_position(frame)

        def read(tick: Tick) -> tuple[Subject, dict[str, Any], bool]:
            backward = forward.backward(moving_grid, tick)
            known_inverse = backward or (stored_inverse.forward(moving_grid, tick) if stored_inverse else None)
            subject = Subject(forward.forward(fixed_grid, tick), known_inverse, name, before=before, **parts)
            return subject, masks, backward is not None

        return read, left_out


def _frames(transform: TransformNode, frame: TransformNode | None) -> FrameOf:
    return lambda node: transform if is_under(node, transform) else frame


def _telling(review: PackedReview, left_out: int) -> PackedReview:
    """The worker saw only the landmarks that were kept."""
    if left_out:
        review.inspection.figures["landmarks_left_out"] = left_out
    return review
