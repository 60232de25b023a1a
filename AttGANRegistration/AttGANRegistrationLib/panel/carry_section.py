"""Carrying further nodes through the result that is shown."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from AttGANRegistrationLib.carrying.doses import describe_dose
from AttGANRegistrationLib.carrying.flags import describe_flags
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.status_strip import Attempt
from AttGANRegistrationLib.parameters import Parameters


class CarrySection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, attempt: Attempt) -> None:
        self._ui = ui
        self._logic = logic
        ui.carryToFixedButton.connect("clicked()", lambda: attempt(lambda: self._carry(backwards=False)))
        ui.carryToMovingButton.connect("clicked()", lambda: attempt(lambda: self._carry(backwards=True)))

    def refresh(self) -> None:
        chosen = self._ui.carriedSelector.currentNode() is not None
        self._ui.carryToFixedButton.enabled = self._ui.carryToMovingButton.enabled = chosen

    def _carry(self, backwards: bool) -> str:
        result = Parameters(self._logic.getParameterNode()).result
        assert result is not None  # the section is hidden without one
        with slicer.util.WaitCursor():
            copy = self._logic.carry(result, self._ui.carriedSelector.currentNode(), backwards)
        lines = [_('Added "{name}".').format(name=copy.GetName())]
        if flagged := describe_flags(copy):
            lines += [_("Check these structures:"), *(f"• {sentence}" for sentence in flagged)]
        return "\n".join([*lines, *describe_dose(copy, result.moving if backwards else result.fixed)])
