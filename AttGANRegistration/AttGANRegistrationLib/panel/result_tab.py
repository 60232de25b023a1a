"""The Result tab: which result is in front, of a pair or of a cine, and its verdict."""

from __future__ import annotations

from typing import Any, TypeAlias

from slicer.i18n import tr as _

from AttGANRegistrationLib.cine import views as cine_views
from AttGANRegistrationLib.cine.choices import CineChoices
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel import wording
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.views.layers import can_restore, is_reviewing

AnyResult: TypeAlias = InspectionResult | CineResult
VERDICT_COLORS = {"good": "#1e7a3c", "check": "#9a6200", "bad": "#b3261e", "": "#5f6368"}  # all under white text


class ResultTab:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._front: AnyResult | None = None
        self._known: list[AnyResult] = []  # those that have been in front
        self._was_in_use = False
        ui.resultComboBox.connect("activated(int)", self._show_chosen)
        ui.restoreViewsButton.connect("clicked()", self._restore)

    def refresh(self) -> None:
        ui = self._ui
        results: list[AnyResult] = [*self._logic.results(), *self._logic.cineResults()]
        front = self._in_front(results)
        ui.resultComboBox.clear()
        for result in results:
            name = result.recall("run")["name"] if isinstance(result, CineResult) else result.anchor.GetName()
            ui.resultComboBox.addItem(name)
        if front is None:
            ui.resultComboBox.addItem(_("Choose a result"))
        ui.resultComboBox.currentIndex = results.index(front) if front else len(results)
        ui.resultComboBox.enabled = bool(results)
        ui.restoreViewsButton.enabled = can_restore()
        ui.noResultLabel.visible = not results
        ui.noResultFiller.visible = front is None
        ui.pairResultHolder.visible = isinstance(front, InspectionResult)
        ui.cineResultHolder.visible = isinstance(front, CineResult)
        self._show_verdict(front)
        self._turn_to(front, results)

    def _in_front(self, results: list[AnyResult]) -> AnyResult | None:
        """That of the views. Once they are restored, it is the kind that was in front before."""
        parameters = Parameters(self._logic.getParameterNode())
        candidates = [parameters.result, CineChoices(parameters.node).result]
        shows_pair = parameters.shown and parameters.result is not None
        if cine_views.shown() or (isinstance(self._front, CineResult) and not shows_pair):
            candidates.reverse()
        return next((it for it in candidates if it in results), None)

    def _show_verdict(self, result: AnyResult | None) -> None:
        label = self._ui.verdictLabel
        label.visible = result is not None
        if result is not None:
            verdict = result.verdict if isinstance(result, CineResult) else wording.verdict_of(result)
            label.text = verdict["headline"]
            label.styleSheet = f"color: white; padding: 4px; background: {VERDICT_COLORS[verdict['level']]}"

    def _turn_to(self, front: AnyResult | None, results: list[AnyResult]) -> None:
        """A new result brings this tab up, and the last one to go puts it away."""
        ui = self._ui
        in_use = bool(results) or can_restore()
        if front is not None and front not in self._known:
            self._known.append(front)
            ui.tabs.setCurrentWidget(ui.resultTab)
            ui.resultPages.setCurrentWidget(ui.summaryPage)
        elif self._was_in_use and not in_use and ui.tabs.currentWidget() == ui.resultTab:
            ui.tabs.setCurrentWidget(ui.pairTab)
        self._known = [it for it in self._known if it in results]
        self._front = front
        self._was_in_use = in_use

    def _show_chosen(self, index: int) -> None:
        layers = Parameters(self._logic.getParameterNode()).layers
        results: list[AnyResult] = [*self._logic.results(), *self._logic.cineResults()]
        for result in results[index : index + 1]:
            if isinstance(result, CineResult):
                self._logic.showCine(result)
            elif is_reviewing():
                self._logic.showReview(result)
            else:
                scale = layers.attentionScale if layers.attentionScale in result.attention else ""
                self._logic.show(result, **vars(layers) | {"attentionScale": scale})

    def _restore(self) -> None:
        self._logic.restoreViews()
        self._logic.getParameterNode().Modified()  # for all sections: it may have said "not shown" before
