"""The registration of a cine as a task for the worker."""

from __future__ import annotations

from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from slicer.i18n import tr as _

from attgan import tasks
from attgan.errors import InputError
from attgan.heart.outlines import Outline, labels_of
from attgan.settings import Settings
from AttGANRegistrationLib.cine.outlines import Segments, key_of, read_outline, segments_of, values_of
from AttGANRegistrationLib.cine.roles import CineRoles, whole_number
from AttGANRegistrationLib.cine.sequences import Node, browser_of, showing
from AttGANRegistrationLib.cine.source import CineSource
from AttGANRegistrationLib.cine.writing import Origin, add_result
from AttGANRegistrationLib.jobs.run import Task


@dataclass(frozen=True)
class CineRequest:
    """Without a `reference`, that is the frame shown."""

    source: CineSource
    labels: Node = None
    reference: Any = None
    roles: CineRoles = field(default_factory=CineRoles)
    endSystoleLabels: Node = None
    endSystoleFrame: Any = None

    def check(self) -> None:
        """Raise `InputError` for the first reason why this cannot run, as far as that shows without the voxels."""
        segments = self._segments()
        reference = self._reference()
        self.roles.resolved(segments, self.labels.GetName() if segments else "")
        if self.endSystoleLabels is None:
            if self.endSystoleFrame is not None:
                raise InputError(_("an end-systolic frame was given without its outlines"))
            return
        if self.labels is None or (self.labels is self.endSystoleLabels and not self._plays_along(self.labels)):
            raise InputError(_("end-systolic outlines need other outlines on the reference frame"))
        if self.endSystoleFrame is None:
            raise InputError(_("say which frame the end-systolic outlines were drawn on"))
        if self._frame(self.endSystoleFrame, "endSystoleFrame") == reference:
            words = _("frame {number} cannot be both end-systole and the reference; go to the frame of the outlines")
            raise InputError(words.format(number=reference))
        self._end_systolic_values(segments)

    def task(self, settings: Settings) -> Task:
        """Takes copies of the inputs now, so changing them during the run does no harm."""
        self.check()
        reference = self._reference()
        segments = self._segments()
        owner = self.labels.GetName() if segments else ""
        values = values_of(segments)
        drawn = {}
        nodes = {}
        if self.labels is not None:
            drawn[reference], nodes["drawnLabels"] = self._read(self.labels, reference, values), self.labels
        if (node := self.endSystoleLabels) is not None:
            frame, nodes["endSystoleLabels"] = int(self.endSystoleFrame), node
            drawn[frame] = self._read(node, frame, self._end_systolic_values(segments))
        held = {frame: labels_of(outline) for frame, outline in drawn.items()}
        keys = {frame: [key for key, value in values.items() if value in held[frame]] for frame in drawn}
        cine = self.source.read()
        roles = self.roles.resolved(segments, owner)
        job = partial(tasks.sequence, cine, reference, settings, drawn, roles.for_engine(segments, owner))
        origin = Origin(cine, self.source.sequence, nodes, segments, keys, roles)
        needed = (*self.source.nodes, *nodes.values())
        return Task(lambda _tick: job, lambda outcome: add_result(origin, *outcome), needed)

    def _segments(self) -> Segments:
        if self.labels is None:
            return {}
        if not (segments := segments_of(self.labels)):
            raise InputError(_('"{name}" is empty').format(name=self.labels.GetName()))
        return segments

    def _reference(self) -> int:
        return self.source.frame_shown if self.reference is None else self._frame(self.reference, "reference")

    def _frame(self, given: Any, name: str) -> int:
        if not 0 <= (number := whole_number(given, name)) < len(self.source.times):
            words = _("the cine has the frames 0 to {last}, and no frame {number}")
            raise InputError(words.format(last=len(self.source.times) - 1, number=number))
        return number

    def _end_systolic_values(self, segments: Segments) -> dict[str, int]:
        """Two label maps agree in their values. A segment's ID means nothing in another node, so names must agree."""
        by_value = not any(node.IsA("vtkMRMLSegmentationNode") for node in (self.labels, self.endSystoleLabels))
        own = segments_of(self.endSystoleLabels)
        values = values_of(segments)
        wanted = {key: it.GetLabelValue() if by_value else it.GetName() for key, it in own.items()}
        return {key: values[key_of(segments, name, self.labels.GetName())] for key, name in wanted.items()}

    def _plays_along(self, node: Node) -> bool:
        browser = browser_of(self.source.sequence)
        return browser is not None and browser_of(node) is browser

    def _read(self, node: Node, frame: int, values: dict[str, int]) -> Outline:
        """Of outlines that change with the cine, those of this frame."""
        with showing(browser_of(node), frame) if self._plays_along(node) else nullcontext():
            outline = read_outline(node, self.source.grid, values)
        if not labels_of(outline):
            raise InputError(_('"{name}" marks nothing within the cine').format(name=node.GetName()))
        return outline
