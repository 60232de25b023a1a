"""The result that is shown: which one, its verdict, its main figures, and its clusters of folds."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from attgan.report.tables import tables
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.table_view import fill_table
from AttGANRegistrationLib.panel.wording import main_figures, verdict_of
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.views.layers import can_restore

_VERDICT_COLORS = {"good": "#1e7a3c", "check": "#9a6200", "bad": "#b3261e", "": "#5f6368"}  # all under white text


class ResultSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._described: InspectionResult | None = None
        self._figures = ""
        ui.resultComboBox.connect("activated(int)", self._show_chosen)
        ui.foldsTable.connect("cellClicked(int,int)", self._jump_to_fold)

    def refresh(self) -> None:
        ui = self._ui
        results = self._logic.results()
        shown = Parameters(self._logic.getParameterNode()).result
        ui.resultSection.visible = ui.viewsSection.visible = bool(results) or can_restore()
        ui.resultComboBox.clear()
        for result in results:
            ui.resultComboBox.addItem(result.anchor.GetName())
        if shown not in results:
            shown = None
            ui.resultComboBox.addItem(_("Choose a result"))
        ui.resultComboBox.currentIndex = results.index(shown) if shown else len(results)
        for part in (ui.verdictLabel, ui.summaryLabel, ui.carrySection):
            part.visible = shown is not None
        if shown is None:
            ui.reasonsLabel.visible = ui.foldsSection.visible = False
        elif (shown, shown.stored_figures) != (self._described, self._figures):
            self._describe(shown)
        self._described = shown
        self._figures = shown.stored_figures if shown else ""

    def _describe(self, result: InspectionResult) -> None:
        ui = self._ui
        verdict = verdict_of(result)
        ui.verdictLabel.text = verdict["headline"]
        ui.verdictLabel.styleSheet = f"color: white; padding: 6px; background: {_VERDICT_COLORS[verdict['level']]}"
        ui.reasonsLabel.text = "\n".join(f"\N{BULLET} {reason}" for reason in verdict["reasons"])
        ui.reasonsLabel.visible = bool(verdict["reasons"])
        ui.summaryLabel.text = main_figures(result)
        folds = [table for table in tables(result.figures) if table.key == "folds"] if result.figures else []
        ui.foldsSection.visible = bool(folds)
        for table in folds:
            fill_table(ui.foldsTable, table)

    def _show_chosen(self, index: int) -> None:
        layers = Parameters(self._logic.getParameterNode()).layers
        for result in self._logic.results()[index : index + 1]:
            scale = layers.attentionScale if layers.attentionScale in result.attention else ""
            self._logic.show(result, **vars(layers) | {"attentionScale": scale})

    def _jump_to_fold(self, row: int, _column: int) -> None:
        if self._described is not None:
            self._logic.showFold(self._described, self._described.figures["fold_clusters"][row]["number"])
