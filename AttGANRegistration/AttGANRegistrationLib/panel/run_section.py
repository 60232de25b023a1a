"""Apply, Inspect and Repair, with their progress, Cancel, and the reason why a button is disabled."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from attgan.settings import Settings
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from AttGANRegistrationLib.panel.wording import describe_error, sentence
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.running.inspection import Inspection
from AttGANRegistrationLib.running.registration import Registration
from AttGANRegistrationLib.running.run import Run

logger = logging.getLogger(__name__)


class RunSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, installation: InstallationSection) -> None:
        self._ui, self._logic, self._installation = ui, logic, installation
        self._run: Run | None = None
        self._busy = False  # from the click on, so also while packages are installed
        self._outcome = ""  # why the last run gave no result
        ui.applyButton.connect("clicked()", lambda: self._launch(self._register))
        ui.inspectButton.connect("clicked()", lambda: self._launch(self._inspect))
        ui.repairButton.connect("clicked()", lambda: self._launch(self._repair))
        ui.cancelButton.connect("clicked()", self._cancel)

    def refresh(self) -> None:
        ui, idle = self._ui, not self._busy
        for part in (ui.inputsSection, ui.scoringSection, ui.masksSection, ui.settingsSection, ui.inspectSection):
            part.enabled = idle
        against_apply, against_inspect = _obstacle(self._registration), _obstacle(self._inspection)
        ui.applyButton.enabled = idle and not against_apply
        ui.inspectButton.enabled, ui.repairButton.enabled = not against_inspect, idle
        ui.cancelButton.enabled = ui.progressBar.visible = self._run is not None
        _say(ui.inspectStatusLabel, against_inspect)
        if idle:
            _say(ui.statusLabel, "\n".join(filter(None, (self._outcome, against_apply))))

    def forget_outcome(self) -> None:
        """With other choices or another result, why the last run ended is no longer news."""
        self._outcome = ""

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _registration(self) -> Registration:
        chosen = self._parameters()
        settings, initial = Settings.from_preset(**chosen.settings), chosen.node.GetNodeReference("initial")
        return Registration(chosen.inputs, settings, initial, chosen.outputs, chosen.replaced)

    def _inspection(self) -> Inspection:
        chosen = self._parameters()
        transform, inverse = (chosen.node.GetNodeReference(role) for role in ("inspected", "inspectedInverse"))
        return Inspection(transform, chosen.inputs, inverse)

    def _register(self, **callbacks: Any) -> Run | None:
        if not self._installation.ensure_ready():
            return None
        chosen = self._registration()
        options: dict[str, Any] = {"initial": chosen.initial, "outputs": chosen.outputs, "replace": chosen.replace}
        return self._logic.start(**vars(chosen.nodes), **options, **self._parameters().settings, **callbacks)

    def _inspect(self, **callbacks: Any) -> Run:
        chosen = self._inspection()
        return self._logic.startInspection(chosen.transform, **vars(chosen.nodes), inverse=chosen.inverse, **callbacks)

    def _repair(self, **callbacks: Any) -> Run | None:
        result = self._parameters().result
        return self._logic.startRepair(result, **callbacks) if result else None

    def _launch(self, start: Callable[..., Run | None]) -> None:
        self._outcome, self._busy = "", True
        self.refresh()
        self._show_progress(_("Starting"), 0.0)
        try:
            self._run = start(onProgress=self._show_progress, onFinished=self._finish)
        except Exception as error:
            if not isinstance(error, InputError):
                logger.exception("The run could not start")
            self._outcome = describe_error(error)
        self._busy = self._run is not None
        self.refresh()

    def _cancel(self) -> None:
        if self._run is not None:
            _say(self._ui.statusLabel, _("Cancelling..."))
            self._run.cancel()

    def _show_progress(self, stage: str, share: float) -> None:
        _say(self._ui.statusLabel, f"{stage}...")
        self._ui.progressBar.value = round(100 * share)

    def _finish(self, run: Run) -> None:
        self._run, self._busy = None, False
        self._outcome = "" if run.error is None else describe_error(run.error)
        self.refresh()
        if run.error is not None and not isinstance(run.error, (Cancelled, InputError)):
            self._installation.on_failure(run.error)


def _obstacle(request: Callable[[], Registration | Inspection]) -> str:
    try:
        request().check()
    except InputError as error:
        return sentence(error)
    return ""


def _say(label: Any, text: str) -> None:
    label.text, label.visible = text, bool(text)
