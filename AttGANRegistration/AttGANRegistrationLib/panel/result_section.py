"""The panel's summary of the result that is shown, and the switches for its four parts."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.summary import describe_report
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.views.layers import Layers, available_layers


class ResultSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui, self._logic = ui, logic
        self._switches = {layer.name: getattr(ui, f"{layer.name}CheckBox") for layer in fields(Layers)}
        for switch in self._switches.values():
            switch.connect("toggled(bool)", self._show_checked)

    def refresh(self) -> None:
        parameters = Parameters(self._logic.getParameterNode())
        result = parameters.result
        self._ui.resultSection.visible = result is not None
        if result is None:
            return
        self._ui.resultNameLabel.text = result.transform.GetName()
        self._ui.summaryLabel.text = describe_report(result.report)
        for name, switch in self._switches.items():
            exists = name in available_layers(result)
            was_blocked = switch.blockSignals(True)
            switch.enabled, switch.checked = exists, exists and getattr(parameters.layers, name)
            switch.blockSignals(was_blocked)

    def _show_checked(self, _checked: bool) -> None:
        if result := Parameters(self._logic.getParameterNode()).result:
            self._logic.show(result, **{name: switch.checked for name, switch in self._switches.items()})
