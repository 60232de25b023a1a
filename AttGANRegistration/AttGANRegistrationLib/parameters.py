"""What the panel remembers, kept in the module's parameter node and so saved with the scene."""

from __future__ import annotations

from dataclasses import asdict, fields
from typing import Any

import slicer

from attgan.inspection.tolerances import Tolerances
from attgan.migrations import scene_version
from attgan.settings import LINEAR_METHODS, Settings
from AttGANRegistrationLib.results import (
    OUTPUTS,
    InspectionResult,
    RegistrationResult,
    all_results,
    result_at,
)
from AttGANRegistrationLib.scene.inputs import MASK_ROLES, InputNodes
from AttGANRegistrationLib.views.choices import Layers, attention_scale

INPUT_ROLES = tuple(role.name for role in fields(InputNodes))
SETTING_NAMES = (
    "preset",
    "method",
    "linear",
    "metric",
    "guiding",
    "closeness",
    "refine",
    "model",
    "attention",
    "device",
)
_OF_THE_GENERATOR = ("refine", "model", "attention")
_OF_THE_REFINEMENT = ("metric", "guiding")


class Parameters:
    def __init__(self, node: slicer.vtkMRMLScriptedModuleNode) -> None:
        self.node = node
        stored = node.GetParameter("formatVersion")
        if scene_version(stored) != stored:
            node.SetParameter("formatVersion", scene_version(stored))

    @property
    def inputs(self) -> InputNodes:
        nodes = {role: self.node.GetNodeReference(role) for role in INPUT_ROLES}
        return InputNodes.with_segments(nodes, {role: self.node.GetParameter(f"{role}Segment") for role in MASK_ROLES})

    @inputs.setter
    def inputs(self, nodes: InputNodes) -> None:
        with slicer.util.NodeModify(self.node):
            for role in INPUT_ROLES:
                node = nodes.by_role().get(role)
                self.node.SetNodeReferenceID(role, node and node.GetID())
            for role in MASK_ROLES:
                self.node.SetParameter(f"{role}Segment", nodes.segment_of(role))

    @property
    def all_settings(self) -> dict[str, Any]:
        """As the controls show them: the preset's values, with the chosen ones on top."""
        preset = self._typed("preset", Settings.preset)
        method = self._typed("method", Settings.from_preset(preset).method)
        values = asdict(Settings.from_preset(preset, method=method))  # each method has a published recipe of its own
        return {name: self._typed(name, values[name]) for name in SETTING_NAMES}

    @property
    def settings(self) -> dict[str, Any]:
        """Those that the method uses."""
        unused = self.unused_settings
        return {name: value for name, value in self.all_settings.items() if name not in unused}

    @property
    def unused_settings(self) -> set[str]:
        """Those of the panel that would have no effect, or that the method would refuse."""
        return _unused_by_method(self.all_settings) | (set() if self.has_guides else {"guiding"})

    @property
    def has_guides(self) -> bool:
        return any(map(self.node.GetNodeReference, ("fixedGuides", "movingGuides")))

    @property
    def tolerances(self) -> dict[str, float]:
        """Those that the user set in the panel, for its next run. Earlier releases stored the untouched ones too."""
        named = self.node.GetParameter("tolerancesSet").split()
        defaults = asdict(Tolerances())
        stored = {name: self._typed(f"tolerance.{name}", default) for name, default in defaults.items()}
        return {name: value for name, value in stored.items() if name in named or value != defaults[name]}

    @tolerances.setter
    def tolerances(self, values: dict[str, float]) -> None:
        with slicer.util.NodeModify(self.node):
            self.node.SetParameter("tolerancesSet", " ".join(values))
            for name in asdict(Tolerances()):
                self.node.SetParameter(f"tolerance.{name}", str(values.get(name, "")))

    @property
    def replacing(self) -> bool:
        return self._typed("replace", False)

    @property
    def outputs(self) -> list[str]:
        return [name for name in OUTPUTS if self._typed(f"output.{name}", True)]

    @property
    def replaced(self) -> RegistrationResult | None:
        """If replacing is asked for: the result of this pair that is shown, or else its latest."""
        if not self.replacing:
            return None
        inputs = self.inputs
        candidates = (self.result, *reversed(all_results()))
        ours = (result for result in candidates if isinstance(result, RegistrationResult))
        return next((it for it in ours if it.fixed is inputs.fixed and it.moving is inputs.moving), None)

    @property
    def result(self) -> InspectionResult | None:
        """The result that was shown last."""
        result = result_at(self.node.GetNodeReference("result"))
        return result if result is not None and result.transform is not None else None

    @property
    def shown(self) -> bool:
        """Whether the views still show that result, or have been restored."""
        return self._typed("shown", True)

    @property
    def layers(self) -> Layers:
        shown = {name: self._typed(f"show.{name}", default) for name, default in asdict(Layers()).items()}
        if (
            self.result is None or shown["attentionScale"] not in self.result.attention
        ):  # there is no such map, or no longer
            shown |= {"attention": False, "attentionScale": ""}
        return Layers(**shown)

    def remember_shown(self, result: InspectionResult, layers: Layers) -> None:
        with slicer.util.NodeModify(self.node):
            self.node.SetNodeReferenceID("result", result.anchor.GetID())
            self.node.SetParameter("shown", "True")
            for name, shown in (asdict(layers) | {"attentionScale": attention_scale(result, layers)}).items():
                self.node.SetParameter(f"show.{name}", str(shown))

    def _typed(self, name: str, default: Any) -> Any:
        text = self.node.GetParameter(name)
        if not text:
            return default
        return text == "True" if isinstance(default, bool) else type(default)(text)


def _unused_by_method(settings: dict[str, Any]) -> set[str]:
    method = settings["method"]
    if method in LINEAR_METHODS:
        return {"linear", "closeness", "guiding", *_OF_THE_GENERATOR}
    has_generator = method in ("auto", "attgan")
    unused = set() if has_generator else set(_OF_THE_GENERATOR)
    if settings["preset"] == "published":
        return unused | {"closeness", "refine", *_OF_THE_REFINEMENT}
    if has_generator and not settings["refine"]:
        return {"closeness", *_OF_THE_REFINEMENT}
    return unused | set(_OF_THE_REFINEMENT) if method == "fcnet" else unused
