"""The panel's switches for what the views show of the current result."""

from __future__ import annotations

from dataclasses import asdict
from functools import partial
from typing import Any

from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.parameters import Parameters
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

_NO_OVERLAYS: dict[str, Any] = dict.fromkeys(OVERLAYS, False)


class ViewsSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._set_aside: dict[str, Any] = {}  # the overlays that were on when a comparison began
        switches = {name: getattr(ui, f"{name}CheckBox") for name in SWITCHES if name != "likelyError"}
        switches["likelyError"] = ui.likelyErrorButton
        modes = {mode: getattr(ui, f"{mode}CompareButton") for mode in COMPARISONS}
        self._controls = switches | modes
        for name, switch in switches.items():
            switch.connect("toggled(bool)", partial(self._switch, name))
        for mode, button in modes.items():
            button.connect("clicked(bool)", partial(self._compare, mode))
        ui.attentionScaleComboBox.connect("activated(int)", self._choose_scale)

    def refresh(self) -> None:
        parameters = self._parameters()
        result = parameters.result
        available = available_layers(result) if result else set()
        on = switched_on(result, parameters.layers) if result and parameters.shown else set()
        for name, control in self._controls.items():
            was_blocked = control.blockSignals(True)
            control.enabled = name in available
            control.checked = name in on
            control.blockSignals(was_blocked)
        scales = list(result.attention) if result else []
        box = self._ui.attentionScaleComboBox
        box.clear()
        for scale in scales:
            box.addItem(scale)
        box.enabled = bool(scales)
        if result and scales:
            box.currentIndex = scales.index(attention_scale(result, parameters.layers))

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

    def _compare(self, mode: str, checked: bool) -> None:
        """Overlays would hide a comparison, so they step aside until it ends. A second click ends it too."""
        parameters = self._parameters()
        mode = mode if checked else "off"
        overlays = {}
        was_comparing = parameters.shown and parameters.layers.compare != "off"
        if mode == "off":
            overlays = self._set_aside
            self._set_aside = {}
        elif parameters.shown and not was_comparing:
            self._set_aside = {name: True for name in OVERLAYS if getattr(parameters.layers, name)}
            overlays = _NO_OVERLAYS
        self._show({"compare": mode, **overlays})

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
