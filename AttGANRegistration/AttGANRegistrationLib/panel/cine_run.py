"""What the chosen cine is, the frame that is its reference, and the buttons that load, stack and register it."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.cine import files
from AttGANRegistrationLib.cine.choices import CineChoices
from AttGANRegistrationLib.cine.request import CineRequest
from AttGANRegistrationLib.cine.sequences import Node, browser_of
from AttGANRegistrationLib.cine.source import CineSource
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import Launcher, obstacle, offer_readers, say
from AttGANRegistrationLib.panel.status_strip import Attempt


class CineRunSection(slicer.util.VTKObservationMixin):
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, launcher: Launcher, attempt: Attempt) -> None:
        super().__init__()
        self._ui = ui
        self._logic = logic
        self._launcher = launcher
        self._source: CineSource | None = None
        self._to_stack: list[Node] = []
        self._frame = -1
        ui.cineApplyButton.connect("clicked()", lambda: launcher.launch(self._register))
        ui.loadCineButton.connect("clicked()", lambda: launcher.launch(self._load_file))
        ui.stackButton.connect("clicked()", lambda: attempt(self._stack))
        ui.cineExampleButton.connect("clicked()", lambda: attempt(self._load_example))
        ui.frameSlider.connect("valueChanged(int)", self._go_to_frame)

    def refresh(self) -> None:
        ui = self._ui
        self._source = None
        self.removeObservers()
        with suppress(InputError):  # the line under Apply tells
            self._source = CineSource(self._choices().node("source"))
        source = self._source
        others = source.with_other_slices() if source else []
        self._to_stack = others or ([source.series[0].node] if source and source.sequence is None else [])
        ui.stackButton.visible = bool(self._to_stack)
        words = _("Stack with {count} more slices").format(count=len(others) - 1)
        ui.stackButton.text = (
            words if len(others) > 2 else _("Stack with 1 more slice") if others else _("Make a stack")
        )
        ui.cineInputsSection.enabled = ui.cineMoreSection.enabled = not self._launcher.busy
        if source and (first := source.series[0]) and (player := first.browser or first.volume):
            player = player if first.is_sequence else player.GetDisplayNode() or player
            self.addObserver(player, vtk.vtkCommand.ModifiedEvent, self._follow_frame)
        self._show_frame()
        self._show_obstacle()

    def _choices(self) -> CineChoices:
        return CineChoices(self._logic.getParameterNode())

    def _follow_frame(self, *_event: Any) -> None:
        if self._source and not slicer.mrmlScene.IsBatchProcessing() and self._source.frame_shown != self._frame:
            self._show_frame()
            if self._choices().node("endSystoleLabels"):  # no other obstacle depends on the frame
                self._show_obstacle()

    def _show_frame(self) -> None:
        ui, source = self._ui, self._source
        self._frame = source.frame_shown if source else -1
        say(ui.cineDescriptionLabel, _describe(source) if source else "")
        ui.frameSlider.visible = bool(source and source.sequence and source.series[0].browser)
        was_blocked = ui.frameSlider.blockSignals(True)
        ui.frameSlider.maximum = len(source.times) - 1 if source else 0
        ui.frameSlider.value = self._frame
        ui.frameSlider.blockSignals(was_blocked)

    def _show_obstacle(self) -> None:
        ui = self._ui
        against = obstacle(lambda: self._choices().request().check())
        ui.cineApplyButton.enabled = not self._launcher.busy and not against
        say(ui.cineObstacleLabel, against)

    def _go_to_frame(self, frame: int) -> None:
        if self._source and (browser := self._source.series[0].browser):
            browser.SetSelectedItemNumber(frame)

    def _register(self, **callbacks: Any) -> Run | None:
        if not self._launcher.ensure_ready():
            return None
        choices = self._choices()
        chosen = choices.request()
        options = {"endSystoleLabels": chosen.endSystoleLabels, "endSystoleFrame": chosen.endSystoleFrame}
        options |= vars(chosen.roles) | choices.settings | callbacks
        return self._logic.startCine(choices.node("source"), chosen.labels, self._reference(chosen), **options)

    def _reference(self, chosen: CineRequest) -> int:
        """After a result has been played, the frame shown is seldom the one that its outlines were drawn on."""
        shown, cine = chosen.source.frame_shown, chosen.source.sequence
        earlier = [it.reference for it in self._logic.cineResults() if it.cine is cine and it.labels is chosen.labels]
        if chosen.labels is None or browser_of(chosen.labels) or not earlier or earlier[-1] == shown:
            return shown
        question = _(
            "In the last run these outlines belonged to frame {earlier}, but frame {shown} is shown now. "
            "Are they drawn on frame {shown}?\n\nNo: frame {earlier} is the reference again."
        ).format(earlier=earlier[-1], shown=shown)
        return shown if slicer.util.confirmYesNoDisplay(question) else earlier[-1]

    def _load_file(self, **callbacks: Any) -> Run | None:
        kinds = _("Cines (*.nii *.nii.gz *.nrrd *.nhdr *.mha *.mhd *.mgz);;All files (*)")
        if not (path := qt.QFileDialog.getOpenFileName(self._ui.cineInputsSection, _("Load a cine file"), "", kinds)):
            return None
        return self._logic.startLoadingCine(path, **callbacks) if offer_readers(files.READERS) else None

    def _stack(self) -> str:
        with slicer.util.WaitCursor():
            self._logic.stackCine(self._to_stack)
        return ""

    def _load_example(self) -> str:
        with slicer.util.WaitCursor():
            self._logic.loadCineExample()
        return ""


def _describe(source: CineSource) -> str:
    size = _("1 slice x {phases} phases") if source.slices == 1 else _("{slices} slices x {phases} phases")
    frame = source.frame_shown
    time = source.times[source.frame_shown]
    if source.unit:
        reference = _("Reference: the frame shown, {frame} ({time:.4g} {unit})")
    else:
        reference = _("Reference: the frame shown, {frame}")
    values = {"slices": source.slices, "phases": len(source.times), "frame": frame, "time": time, "unit": source.unit}
    lines = (size.format(**values), source.series[0].node.GetDescription(), reference.format(**values))
    return "\n".join(filter(None, lines))
