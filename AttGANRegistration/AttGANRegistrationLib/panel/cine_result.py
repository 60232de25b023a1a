"""The cine's result that is shown: its figures, its views, its plots, and saving its curves and its report."""

from __future__ import annotations

import base64
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from attgan.heart.bullseye import bullseye
from attgan.heart.tables import segment_table
from AttGANRegistrationLib.cine.choices import CineChoices
from AttGANRegistrationLib.cine.nodes import PLOTS
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.cine.views import CineLayers, layers_shown, shown
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel import cine_wording
from AttGANRegistrationLib.panel.launcher import say
from AttGANRegistrationLib.panel.status_strip import Attempt
from AttGANRegistrationLib.panel.table_view import figures_html
from AttGANRegistrationLib.panel.wording import bullets

_BULLSEYE_WIDTH = 360  # pixels


class CineResultSection(slicer.util.VTKObservationMixin):
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, attempt: Attempt) -> None:
        super().__init__()
        self._ui = ui
        self._logic = logic
        self._switches = {name: getattr(ui, f"cine{name.title()}CheckBox") for name in asdict(CineLayers())}
        self._plot_buttons = {name: getattr(ui, f"{name}PlotButton") for name in PLOTS}
        for name, switch in self._switches.items():
            switch.connect("clicked(bool)", partial(self._switch, name))
        for name, button in self._plot_buttons.items():
            button.connect("clicked()", partial(self._plot, name))
        ui.playButton.connect("clicked(bool)", self._play)
        ui.exportCurvesButton.connect("clicked()", lambda: attempt(self._save_curves))
        ui.cineReportButton.connect("clicked()", lambda: attempt(self._save_report))

    def refresh(self) -> None:
        result = self._result()
        self.removeObservers()
        if result is None:
            return
        self.addObserver(result.anchor, vtk.vtkCommand.ModifiedEvent, self._show_figures)
        if result.browser:
            self.addObserver(result.browser, vtk.vtkCommand.ModifiedEvent, self._show_playing)
        self._show_figures()
        self._show_playing()
        on = self._layers(result)
        parts = {"labels": result.segmentations, "grid": result.inverses, "jacobian": result.jacobians}
        for name, switch in self._switches.items():
            switch.enabled = bool(result.corrected if name == "corrected" else parts[name] and not on["corrected"])
            switch.checked = switch.enabled and on[name]

    def _result(self) -> CineResult | None:
        result = CineChoices(self._logic.getParameterNode()).result
        return result if result in self._logic.cineResults() else None

    def _layers(self, result: CineResult) -> dict[str, bool]:
        return asdict(layers_shown() if shown() == result else CineLayers(False, False, False))

    def _show_figures(self, *_event: Any) -> None:
        if (result := self._result()) is None:
            return
        ui = self._ui
        figures = result.recall("figures")
        for label, text in zip((ui.ejectionLabel, ui.agreementLabel), cine_wording.ejection(result), strict=True):
            say(label, text)
        say(ui.cineReasonsLabel, bullets(cine_wording.reasons(result)))
        ui.cineSummaryLabel.text = figures_html(cine_wording.main_figures(result))
        for name, button in self._plot_buttons.items():
            button.visible = name in result.plots and result.plots[name].GetNumberOfPlotSeriesNodes() > 0
        ui.exportCurvesButton.visible = bool(figures and figures["structures"])
        ui.cineReportButton.visible = bool(figures and result.cine)
        ui.bullseyeLabel.visible = has_segments = bool(figures and segment_table(figures))
        if has_segments:
            picture = base64.b64encode(bullseye(figures, _BULLSEYE_WIDTH)).decode()
            ui.bullseyeLabel.text = f'<img src="data:image/png;base64,{picture}">'

    def _show_playing(self, *_event: Any) -> None:
        browser = (result := self._result()) and result.browser
        self._ui.playButton.enabled = bool(browser)
        self._ui.playButton.checked = bool(browser and browser.GetPlaybackActive())

    def _play(self, checked: bool) -> None:
        if (result := self._result()) and result.browser:
            result.browser.SetPlaybackActive(checked)

    def _switch(self, name: str, checked: bool) -> None:
        if result := self._result():
            self._logic.showCine(result, **self._layers(result) | {name: checked})

    def _plot(self, name: str) -> None:
        if result := self._result():
            self._logic.showPlot(result, name)
        self.refresh()

    def _save_curves(self) -> str:
        return self._save(_("Save curves"), "curves.csv", self._logic.exportCurves)

    def _save_report(self) -> str:
        return self._save(_("Save report"), "report.html", self._logic.exportCineReport)

    def _save(self, title: str, name: str, export: Callable[[CineResult, str, bool], Path]) -> str:
        suffix = Path(name).suffix
        path = qt.QFileDialog.getSaveFileName(self._ui.cineResultForm, title, name, f"*{suffix}")
        if not path or (result := self._result()) is None:
            return ""
        # The dialog has asked before replacing the file that was named, but not before one with a suffix added.
        complete = path if Path(path).suffix.lower() == suffix else path + suffix
        with slicer.util.WaitCursor():
            return _("Saved {path}.").format(path=export(result, complete, complete == path))
