"""The panel's inputs and settings. Each control writes to the parameter node, and is refreshed from it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import fields
from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.settings import Settings
from AttGANRegistrationLib.panel.wording import choice_name
from AttGANRegistrationLib.parameters import INPUT_ROLES, Parameters
from AttGANRegistrationLib.results import FIXED, MOVING, OUTPUTS
from AttGANRegistrationLib.scene.inputs import MASK_ROLES, InputNodes

_ROLES = (*INPUT_ROLES, "initial", "inspected", "inspectedInverse", "carried", "mendRegion")
_LISTED_SETTINGS = ("preset", "method", "linear", "metric", "device")


class ChoicesSection:
    def __init__(self, ui: Any, parameters: Callable[[], Parameters], scene_is_settled: Callable[[], bool]) -> None:
        self._ui = ui
        self._parameters = parameters
        self._scene_is_settled = scene_is_settled
        self._refreshing = False
        self._selectors = {role: getattr(ui, f"{role}Selector") for role in _ROLES}
        self._segment_boxes = {role: getattr(ui, f"{role}SegmentComboBox") for role in MASK_ROLES}
        self._boxes = {name: getattr(ui, f"{name}ComboBox") for name in _LISTED_SETTINGS}
        self._switches = {f"output.{name}": getattr(ui, f"{name}OutputCheckBox") for name in OUTPUTS}
        self._switches |= {"refine": ui.refineCheckBox, "replace": ui.replaceCheckBox}
        self._switches |= {"attention": ui.attentionOutputCheckBox, "guiding": ui.guidingCheckBox}

        for role, selector in self._selectors.items():
            selector.setMRMLScene(slicer.mrmlScene)
            selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _node, role=role: self._store_node(role))
        choices = {declared.name: declared.metadata["choices"] for declared in fields(Settings)}
        for name, box in self._boxes.items():
            for value in choices[name]:
                box.addItem(choice_name(name, value), value)
        for name, box in (self._boxes | {f"{role}Segment": it for role, it in self._segment_boxes.items()}).items():
            self._bind(box, "currentIndexChanged(int)", name, partial(getattr, box, "currentData"))
        for name, switch in self._switches.items():
            self._bind(switch, "toggled(bool)", name, partial(getattr, switch, "checked"))
        slider, model = ui.closenessSlider, ui.modelPathEdit
        self._bind(slider, "valueChanged(int)", "closeness", lambda: slider.value / slider.maximum)
        for signal in ("currentPathChanged(QString)", "validInputChanged(bool)"):  # only the second tells of emptying
            self._bind(model, signal, "model", lambda: model.currentPath)
        ui.swapButton.connect("clicked()", self._swap)

    def refresh(self) -> None:
        self._refreshing = True
        try:
            self._show(self._parameters())
        finally:
            self._refreshing = False

    def _show(self, parameters: Parameters) -> None:
        ui, node, settings = self._ui, parameters.node, parameters.all_settings
        for role, selector in self._selectors.items():
            selector.setCurrentNodeID(node.GetNodeReferenceID(role) or "")
        for role, box in self._segment_boxes.items():
            _list_segments(box, node.GetNodeReference(role), node.GetParameter(f"{role}Segment"))
        for name, box in self._boxes.items():
            box.currentIndex = box.findData(settings[name])
        for name in OUTPUTS:
            self._switches[f"output.{name}"].checked = name in parameters.outputs
        ui.refineCheckBox.checked = settings["refine"]
        ui.replaceCheckBox.checked = parameters.replacing
        ui.attentionOutputCheckBox.checked = settings["attention"]
        ui.guidingCheckBox.checked = settings["guiding"]
        ui.closenessSlider.value = round(settings["closeness"] * ui.closenessSlider.maximum)
        if ui.modelPathEdit.currentPath != settings["model"]:
            ui.modelPathEdit.currentPath = settings["model"]

        unused = parameters.unused_settings
        ui.linearComboBox.enabled = "linear" not in unused
        ui.closenessSlider.enabled = "closeness" not in unused
        ui.refineCheckBox.enabled = "refine" not in unused
        ui.modelPathEdit.enabled = "model" not in unused
        ui.attentionOutputCheckBox.enabled = "attention" not in unused
        ui.metricComboBox.enabled = "metric" not in unused
        ui.guidingCheckBox.enabled = "guiding" not in unused
        # A choice in a collapsed section still counts, so its header says so.
        chosen = parameters.inputs.by_role()
        masks = sum(role in chosen for role in MASK_ROLES)
        ui.masksSection.text = _("Masks ({count} chosen)").format(count=masks) if masks else _("Masks")
        guided = parameters.has_guides
        ui.scoringSection.text = _("Labels and landmarks (with guides)") if guided else _("Labels and landmarks")
        notes = []
        if settings["method"] != Settings.from_preset(settings["preset"]).method:
            notes.append(ui.methodComboBox.currentText)
        if node.GetNodeReference("initial") is not None:
            notes.append(_("with a start"))
        noted = _("Settings ({notes})").format(notes="; ".join(notes))
        ui.settingsSection.text = noted if notes else _("Settings and outputs")

    def _bind(self, control: Any, signal: str, name: str, read: Callable[[], Any]) -> None:
        def store(*_value: Any) -> None:
            if self._changed_by_user():
                node = self._parameters().node
                with slicer.util.NodeModify(node):
                    node.SetParameter(name, str(read()))
                    if name == "preset":  # it is the whole choice: a method that is out of sight must not outlast it
                        node.SetParameter("method", "")

        control.connect(signal, store)

    def _changed_by_user(self) -> bool:
        """A selector also changes by itself while a scene loads, and moves on to another node when its own goes."""
        return not self._refreshing and self._scene_is_settled()

    def _store_node(self, role: str) -> None:
        if not self._changed_by_user():
            return
        parameters = self._parameters().node
        chosen = self._selectors[role].currentNode()
        with slicer.util.NodeModify(parameters):
            parameters.SetNodeReferenceID(role, chosen and chosen.GetID())
            if role in MASK_ROLES:
                parameters.SetParameter(f"{role}Segment", "")
            if role == "inspected":
                parameters.SetNodeReferenceID("inspectedInverse", None)  # it belonged to the last one
                self._choose_volumes_of(chosen)

    def _choose_volumes_of(self, transform: slicer.vtkMRMLTransformNode | None) -> None:
        """Labels, landmarks and masks stay with their volume, or go if it does: they would misjudge another."""
        parameters = self._parameters()
        for side, other, reference in (("fixed", "moving", FIXED), ("moving", "fixed", MOVING)):
            volume = transform and transform.GetNodeReference(reference)
            if volume is None or volume.GetClassName() != "vtkMRMLScalarVolumeNode":
                continue
            if volume is parameters.node.GetNodeReference(other):
                self._swap()
            if parameters.node.GetNodeReference(side) not in (None, volume):
                parameters.inputs = InputNodes(
                    **{role: it for role, it in vars(parameters.inputs).items() if other in role}
                )
                parameters.node.SetNodeReferenceID("initial", None)
            parameters.node.SetNodeReferenceID(side, volume.GetID())

    def _swap(self) -> None:
        parameters = self._parameters()
        other = {"fixed": "moving", "moving": "fixed"}
        given = vars(parameters.inputs)
        swapped = {
            other[side] + role[len(side) :]: given[role] for side in other for role in given if role.startswith(side)
        }
        with slicer.util.NodeModify(parameters.node):
            parameters.inputs = InputNodes(**swapped)
            parameters.node.SetNodeReferenceID("initial", None)  # it would lead the wrong way


def _list_segments(box: Any, node: slicer.vtkMRMLNode | None, chosen: str) -> None:
    box.visible = node is not None and node.IsA("vtkMRMLSegmentationNode")
    entries = [(_("All segments"), "")]
    if node is not None and node.IsA("vtkMRMLSegmentationNode"):
        segments = node.GetSegmentation()
        entries += [(segments.GetSegment(it).GetName(), it) for it in segments.GetSegmentIDs()]
    if entries != [(box.itemText(index), box.itemData(index)) for index in range(box.count)]:
        box.clear()
        for name, segment in entries:
            box.addItem(name, segment)
    box.currentIndex = box.findData(chosen) if chosen else 0
