"""The tolerances, reviewer, comment and identifiers of the result that is shown. An edit judges it anew at once."""

from __future__ import annotations

from dataclasses import fields
from typing import Any

from slicer.i18n import tr as _

from attgan.inspection.tolerances import Tolerances
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.parameters import Parameters


class ReportSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._refreshing = False
        self._boxes = {
            it.name: getattr(ui, f"tolerance{it.name.title().replace('_', '')}") for it in fields(Tolerances)
        }
        for declared in fields(Tolerances):
            box = self._boxes[declared.name]
            box.setRange(*declared.metadata["limits"])
            box.connect("valueChanged(double)", lambda value, name=declared.name: self._tolerate({name: value}))
        ui.defaultTolerancesButton.connect("clicked()", lambda: self._tolerate(Tolerances()))
        ui.reviewerEdit.connect("textChanged(QString)", lambda text: self._change(reviewer=text))
        ui.commentEdit.connect("textChanged()", lambda: self._change(comment=ui.commentEdit.plainText))
        ui.identifiersCheckBox.connect("toggled(bool)", lambda checked: self._change(identifiers=checked))

    def refresh(self) -> None:
        result = self._parameters().result
        if figures := result and result.figures:
            self._refreshing = True
            try:
                self._show(figures)
            finally:
                self._refreshing = False

    def _show(self, figures: dict[str, Any]) -> None:
        """A control that is right already is left alone, since the user may be typing in it."""
        ui = self._ui
        for name, box in self._boxes.items():
            if box.value != figures["tolerances"][name]:
                box.value = figures["tolerances"][name]
        if ui.reviewerEdit.text != figures["reviewer"]:
            ui.reviewerEdit.text = figures["reviewer"]
        if ui.commentEdit.plainText != figures["comment"]:
            ui.commentEdit.plainText = figures["comment"]
        ui.identifiersCheckBox.checked = figures["identifiers"]
        ui.passFailLabel.text = figures["pass_fail"]["summary"]
        # A choice in a collapsed section still counts, so its header says so.
        named = _("Tolerances and review (names the patient)")
        ui.reportSection.text = named if figures["identifiers"] else _("Tolerances and review")

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _tolerate(self, limits: dict[str, float] | Tolerances) -> None:
        if not self._refreshing and (result := self._parameters().result):
            self._logic.updateReport(result, tolerances=limits)
            figures = result.figures
            self._parameters().tolerances = {name: figures["tolerances"][name] for name in figures["tolerances_set"]}

    def _change(self, **changes: Any) -> None:
        if not self._refreshing and (result := self._parameters().result):
            self._logic.updateReport(result, **changes)
