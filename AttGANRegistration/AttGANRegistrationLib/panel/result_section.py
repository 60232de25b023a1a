"""The pair's result that is shown: its verdict's reasons, its main figures, and its clusters of folds."""

from __future__ import annotations

from typing import Any

from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import say
from AttGANRegistrationLib.panel.main_figures import main_figures
from AttGANRegistrationLib.panel.table_view import figures_html, fill_table, offer_page
from AttGANRegistrationLib.panel.wording import bullets, verdict_of
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import InspectionResult


class ResultSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._described: InspectionResult | None = None
        self._figures = ""
        ui.foldsTable.connect("cellClicked(int,int)", self._jump_to_fold)

    def refresh(self) -> None:
        shown = Parameters(self._logic.getParameterNode()).result
        if shown is not None and (shown, shown.stored_figures) != (self._described, self._figures):
            self._describe(shown)
        self._described = shown
        self._figures = shown.stored_figures if shown else ""

    def _describe(self, result: InspectionResult) -> None:
        ui = self._ui
        say(ui.reasonsLabel, bullets(verdict_of(result)["reasons"]))
        ui.summaryLabel.text = figures_html(main_figures(result))
        folds = [table for table in result.figure_tables if table.key == "folds"]
        offer_page(ui.resultPages, ui.foldsSection, bool(folds))
        for table in folds:
            fill_table(ui.foldsTable, table)

    def _jump_to_fold(self, row: int, _column: int) -> None:
        if self._described is not None:
            self._logic.showFold(self._described, self._described.figures["fold_clusters"][row]["number"])
