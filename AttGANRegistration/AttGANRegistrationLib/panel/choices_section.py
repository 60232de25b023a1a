"""The panel's inputs and settings. Each control writes to the parameter node, and is refreshed from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import slicer

from attgan.settings import METHODS, Settings
from AttGANRegistrationLib.panel.summary import sentence
from AttGANRegistrationLib.parameters import INPUT_ROLES, SETTING_NAMES, Parameters


class ChoicesSection:
    def __init__(self, ui: Any, parameters: Callable[[], Parameters]) -> None:
        self._parameters = parameters
        self._refreshing = False
        self._selectors = {role: getattr(ui, f"{role}Selector") for role in INPUT_ROLES}
        self._boxes = {name: getattr(ui, f"{name}ComboBox") for name in SETTING_NAMES}
        declarations = {declared.name: declared.metadata for declared in fields(Settings)}
        for name, box in self._boxes.items():
            box.toolTip = sentence(declarations[name]["help"])
            for value in declarations[name]["choices"]:
                box.addItem(METHODS[value] if name == "method" else value, value)
            box.connect("currentIndexChanged(int)", lambda _index, name=name: self._store_setting(name))
        for role, selector in self._selectors.items():
            selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _node, role=role: self._store_input(role))

    def refresh(self) -> None:
        parameters = self._parameters()
        self._refreshing = True
        try:
            for role, selector in self._selectors.items():
                selector.setCurrentNodeID(parameters.node.GetNodeReferenceID(role) or "")
            settings = Settings.from_preset(**parameters.settings)
            for name, box in self._boxes.items():
                box.currentIndex = box.findData(getattr(settings, name))
        finally:
            self._refreshing = False

    def _changed_by_user(self) -> bool:
        """The selectors also change by themselves while a scene is closed or loaded."""
        return not self._refreshing and not slicer.mrmlScene.IsBatchProcessing()

    def _store_input(self, role: str) -> None:
        if self._changed_by_user():
            self._parameters().node.SetNodeReferenceID(role, self._selectors[role].currentNodeID or None)

    def _store_setting(self, name: str) -> None:
        if self._changed_by_user():
            self._parameters().node.SetParameter(name, self._boxes[name].currentData)
