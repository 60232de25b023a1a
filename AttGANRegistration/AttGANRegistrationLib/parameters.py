"""What the panel remembers, kept in the module's parameter node and so saved with the scene."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

import slicer

from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.results import SCENE_FORMAT_VERSION, RegistrationResult
from AttGANRegistrationLib.views.layers import Layers

INPUT_ROLES = ("fixed", "moving", "movingLabels")
SETTING_NAMES = ("preset", "method", "device")


class Parameters:
    def __init__(self, node: slicer.vtkMRMLScriptedModuleNode) -> None:
        self.node = node
        if not node.GetParameter("formatVersion"):
            node.SetParameter("formatVersion", SCENE_FORMAT_VERSION)

    @property
    def inputs(self) -> InputNodes:
        return InputNodes(*(self.node.GetNodeReference(role) for role in INPUT_ROLES))

    @property
    def settings(self) -> dict[str, Any]:
        """Only those that were chosen: the preset decides the others."""
        return {name: value for name in SETTING_NAMES if (value := self.node.GetParameter(name))}

    @property
    def result(self) -> RegistrationResult | None:
        """The result that was shown last."""
        transform = self.node.GetNodeReference("result")
        return RegistrationResult(transform) if transform else None

    @property
    def layers(self) -> Layers:
        return Layers(*(self.node.GetParameter(f"show.{layer.name}") == "True" for layer in fields(Layers)))

    def remember_shown(self, result: RegistrationResult, layers: Layers) -> None:
        with slicer.util.NodeModify(self.node):
            self.node.SetNodeReferenceID("result", result.transform.GetID())
            for name, shown in asdict(layers).items():
                self.node.SetParameter(f"show.{name}", str(shown))
