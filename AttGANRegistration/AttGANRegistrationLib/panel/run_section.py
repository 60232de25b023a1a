"""Apply, Inspect and Repair, and the reason why a button is disabled."""

from __future__ import annotations

from typing import Any

from attgan.settings import Settings
from AttGANRegistrationLib.jobs.inspect import Inspection
from AttGANRegistrationLib.jobs.register import Registration
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import Launcher, obstacle, say
from AttGANRegistrationLib.parameters import Parameters


class RunSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, launcher: Launcher) -> None:
        self._ui = ui
        self._logic = logic
        self._launcher = launcher
        ui.applyButton.connect("clicked()", lambda: launcher.launch(self._register))
        ui.inspectButton.connect("clicked()", lambda: launcher.launch(self._inspect))
        ui.repairButton.connect("clicked()", lambda: launcher.launch(self._repair))

    def refresh(self) -> None:
        ui = self._ui
        idle = not self._launcher.busy
        for part in (ui.inputsSection, ui.scoringSection, ui.masksSection, ui.settingsSection, ui.inspectSection):
            part.enabled = idle
        against_apply = obstacle(lambda: self._registration().check())
        against_inspect = obstacle(lambda: self._inspection().check())
        ui.applyButton.enabled = idle and not against_apply
        ui.inspectButton.enabled = not against_inspect
        ui.repairButton.enabled = idle
        say(ui.inspectStatusLabel, against_inspect)
        say(ui.obstacleLabel, against_apply)

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _registration(self) -> Registration:
        chosen = self._parameters()
        settings = Settings.from_preset(**chosen.settings)
        initial = chosen.node.GetNodeReference("initial")
        return Registration(chosen.inputs, settings, initial, chosen.outputs, chosen.replaced)

    def _inspection(self) -> Inspection:
        chosen = self._parameters()
        transform, inverse = (chosen.node.GetNodeReference(role) for role in ("inspected", "inspectedInverse"))
        return Inspection(transform, chosen.inputs, inverse)

    def _register(self, **callbacks: Any) -> Run | None:
        if not self._launcher.ensure_ready():
            return None
        chosen = self._registration()
        options: dict[str, Any] = {"initial": chosen.initial, "outputs": chosen.outputs, "replace": chosen.replace}
        options |= {"tolerances": self._parameters().tolerances, "show": "review"}
        return self._logic.start(**vars(chosen.nodes), **options, **self._parameters().settings, **callbacks)

    def _inspect(self, **callbacks: Any) -> Run:
        chosen = self._inspection()
        options: dict[str, Any] = {"inverse": chosen.inverse, "tolerances": self._parameters().tolerances}
        return self._logic.startInspection(chosen.transform, **vars(chosen.nodes), **options, **callbacks)

    def _repair(self, **callbacks: Any) -> Run | None:
        result = self._parameters().result
        return self._logic.startRepair(result, **callbacks) if result else None
