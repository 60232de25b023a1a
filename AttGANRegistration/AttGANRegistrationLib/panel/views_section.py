"""The panel's switches for what the views show of the current result."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.views import framing
from AttGANRegistrationLib.views.choices import (
    COLOR_MAPS,
    COMPARISONS,
    OVERLAYS,
    SWITCHES,
    attention_scale,
    available_layers,
    layers_for,
    switched_on,
)
from AttGANRegistrationLib.views.layers import is_reviewing
from AttGANRegistrationLib.views.review import PLANES
from AttGANRegistrationLib.views.side_by_side import REVIEW_VIEWS

_NO_OVERLAYS: dict[str, Any] = dict.fromkeys(OVERLAYS, False)
_REVIEW = "review"


class ViewsSection:
    """One mode is on at a time: the review, a comparison, the likely error, or "off", the user's own layout."""

    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._set_aside: dict[str, Any] = {}  # the overlays that were on when a comparison began
        self._began_in_review = False
        self._plane: str | None = None  # of the review, when it was last seen
        self._switches = {name: getattr(ui, f"{name}CheckBox") for name in SWITCHES if name != "likelyError"}
        self._modes = {mode: getattr(ui, f"{mode}CompareButton") for mode in COMPARISONS}
        self._modes["likelyError"] = ui.likelyErrorButton
        self._planes = {plane: getattr(ui, f"{plane}Button") for plane in PLANES}
        for name, switch in self._switches.items():
            switch.connect("toggled(bool)", partial(self._switch, name))
        for mode, button in self._modes.items():
            button.connect("clicked(bool)", partial(self._choose_mode, mode))
        for plane, button in self._planes.items():
            button.connect("clicked()", partial(self._review, plane))
        ui.attentionScaleComboBox.connect("activated(int)", self._choose_scale)

    def refresh(self) -> None:
        parameters = self._parameters()
        result = parameters.result
        available = available_layers(result) if result else set()
        on = switched_on(result, parameters.layers) if result and parameters.shown else set()
        mode = self._mode()
        on = on - self._modes.keys() | {mode}
        for name, control in (self._switches | self._modes).items():
            was_blocked = control.blockSignals(True)
            control.enabled = name in available
            control.checked = name in on
            control.blockSignals(was_blocked)
        if mode == _REVIEW:
            orientation = framing.slice_node(REVIEW_VIEWS[0]).GetOrientation().lower()
            self._plane = orientation if orientation in PLANES else None
        for plane, button in self._planes.items():
            button.checked = mode == _REVIEW and plane == self._plane
        self._ui.overlaysLabel.visible = mode == _REVIEW
        scales = list(result.attention) if result else []
        box = self._ui.attentionScaleComboBox
        box.clear()
        for scale in scales:
            box.addItem(scale)
        box.enabled = bool(scales)
        if result and scales:
            box.currentIndex = scales.index(attention_scale(result, parameters.layers))

    def _mode(self) -> str:
        """Empty once the views are restored."""
        parameters = self._parameters()
        if parameters.result is None or not parameters.shown:
            return ""
        if is_reviewing():
            return _REVIEW
        on = switched_on(parameters.result, parameters.layers)
        return "likelyError" if {"likelyError", "off"} <= on else next(mode for mode in COMPARISONS if mode in on)

    def _review(self, plane: str | None) -> None:
        if result := self._parameters().result:
            self._logic.showReview(result, plane)
        self.refresh()

    def _switch(self, name: str, checked: bool) -> None:
        changes: dict[str, Any] = {name: checked}
        if name in COLOR_MAPS and checked:
            changes = _only_map(name)
        elif name == "affine":
            changes |= _only_map("jacobian")
        elif name == "warped":
            changes |= {"compare": "off"}
        self._show(changes)

    def _choose_scale(self, index: int) -> None:
        self._show(_only_map("attention") | {"attentionScale": self._ui.attentionScaleComboBox.itemText(index)})

    def _choose_mode(self, mode: str, checked: bool) -> None:
        """Overlays would hide a comparison, so they step aside until it ends. A second click ends it too."""
        if mode != "off" and checked:
            self._begin(mode)
        elif mode != "off" and self._began_in_review:
            self._review(self._plane)
        else:
            self._show({"compare": "off", "likelyError": False, **self._set_aside})
            self._set_aside = {}
            self._began_in_review = False
            if mode == "off":
                self._logic.restoreLayout()

    def _begin(self, mode: str) -> None:
        changes: dict[str, Any] = {"compare": mode, "likelyError": False}
        if (before := self._mode()) in ("off", _REVIEW):
            layers = self._parameters().layers
            self._set_aside = {name: True for name in OVERLAYS if getattr(layers, name)}
            self._set_aside["everywhere"] = layers.everywhere
            self._began_in_review = before == _REVIEW
        if before in ("off", _REVIEW, "likelyError"):
            changes |= _NO_OVERLAYS
        if mode == "likelyError":
            changes |= {**_NO_OVERLAYS, "compare": "off", "likelyError": True, "everywhere": True}
        self._show(changes)

    def _show(self, changes: dict[str, Any]) -> None:
        parameters = self._parameters()
        if result := parameters.result:
            layers = parameters.layers
            if not parameters.shown:
                layers = layers_for(result, **_NO_OVERLAYS, attentionScale=layers.attentionScale)
            self._logic.show(result, **asdict(layers) | changes)
        self.refresh()

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())


def _only_map(shown: str) -> dict[str, Any]:
    return {name: name == shown for name in COLOR_MAPS}
