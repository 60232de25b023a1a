"""The result's tables, their plots, and saving them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from attgan.report.decisions import decisions_list
from attgan.report.tables import Table
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.status_strip import Attempt
from AttGANRegistrationLib.panel.table_view import fill_table, offer_page
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import InspectionResult, RegistrationResult


def _tables_of(result: InspectionResult) -> list[Table]:
    found = list(result.figure_tables)
    if isinstance(result, RegistrationResult) and (decisions := result.report.get("decisions")):
        found.append(decisions_list(decisions))
    return found


class FiguresSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, attempt: Attempt) -> None:
        self._ui = ui
        self._logic = logic
        self._result: InspectionResult | None = None
        self._tables: list[Table] = []
        self._figures = ""
        ui.figuresComboBox.connect("currentIndexChanged(int)", self._list_chosen)
        ui.plotButton.connect("clicked()", lambda: logic.showPlot(self._shown(), ui.figuresComboBox.currentData))
        ui.exportHtmlButton.connect("clicked()", lambda: attempt(self._save_report))
        ui.exportCsvButton.connect("clicked()", lambda: attempt(self._save_tables))

    def refresh(self) -> None:
        result, box = Parameters(self._logic.getParameterNode()).result, self._ui.figuresComboBox
        figures = result.stored_figures if result else ""
        if (result, figures) != (self._result, self._figures):
            listed = box.currentData if result == self._result else None
            self._result = result
            self._figures = figures
            self._tables = _tables_of(result) if result else []
            if listed:  # judged anew, so its tables are the same ones
                self._list_chosen(box.currentIndex)
            else:
                box.clear()
                for table in self._tables:
                    box.addItem(table.title, table.key)
        offer_page(self._ui.resultPages, self._ui.figuresSection, bool(self._tables))
        self._ui.plotButton.enabled = result is not None and box.currentData in result.plots

    def _shown(self) -> InspectionResult:
        assert self._result is not None  # the section is hidden without one
        return self._result

    def _list_chosen(self, index: int) -> None:
        if index >= 0:
            fill_table(self._ui.figuresTable, self._tables[index])
            self._ui.plotButton.enabled = self._tables[index].key in self._shown().plots

    def _save_report(self) -> str:
        path = qt.QFileDialog.getSaveFileName(self._ui.figuresSection, _("Save report"), "report.html", "*.html")
        if not path:
            return ""
        # The dialog has asked before replacing the file that was named, but not before one with a suffix added.
        complete = path if Path(path).suffix.lower() in (".html", ".htm") else f"{path}.html"
        return _("Saved {path}.").format(path=self._logic.exportHtml(self._shown(), complete, complete == path))

    def _save_tables(self) -> str:
        folder = qt.QFileDialog.getExistingDirectory(self._ui.figuresSection, _("Save tables in a folder"))
        if not folder:
            return ""
        try:
            files = self._logic.exportCsv(self._shown(), folder)
        except FileExistsError as error:
            if not slicer.util.confirmOkCancelDisplay(_("{cause}. Replace them?").format(cause=error)):
                return ""
            files = self._logic.exportCsv(self._shown(), folder, overwrite=True)
        return _("Saved {names} in {folder}.").format(names=", ".join(file.name for file in files), folder=folder)
