"""The cine tab's inputs. Each control writes to the parameter node, and is refreshed from it."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.settings import DEVICES
from AttGANRegistrationLib.cine.choices import DEFAULT_PRESET, CineChoices
from AttGANRegistrationLib.cine.measuring import segments_in
from AttGANRegistrationLib.cine.outlines import Segments, segments_of
from AttGANRegistrationLib.cine.roles import STRUCTURE_ROLES, CineRoles
from AttGANRegistrationLib.cine.source import FRAME_COUNT, CineSource
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.status_strip import Attempt
from AttGANRegistrationLib.panel.wording import choice_name

_ROLES = (*STRUCTURE_ROLES, "excludedSlices")


class CineChoicesSection:
    def __init__(
        self,
        ui: Any,
        logic: AttGANRegistrationLogic,
        scene_is_settled: Callable[[], bool],
        attempt: Attempt,
    ) -> None:
        self._ui = ui
        self._logic = logic
        self._scene_is_settled = scene_is_settled
        self._attempt = attempt
        self._refreshing = False
        self._selectors = {
            "source": ui.cineSelector,
            "labels": ui.cineLabelsSelector,
            "endSystoleLabels": ui.endSystoleLabelsSelector,
        }
        self._boxes = {name: getattr(ui, f"{name}ComboBox") for name in (*STRUCTURE_ROLES, "endSystoleFrame")}
        self._boxes |= {"preset": ui.cinePresetComboBox, "device": ui.cineDeviceComboBox}
        ui.cineSelector.addAttribute("vtkMRMLSequenceNode", "DataNodeClassName", "vtkMRMLScalarVolumeNode")
        ui.cineSelector.addAttribute("vtkMRMLScalarVolumeNode", FRAME_COUNT)
        for role, selector in self._selectors.items():
            selector.setMRMLScene(slicer.mrmlScene)
            selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda _node, role=role: self._store_node(role))
        for name, values in (("preset", (DEFAULT_PRESET, "published")), ("device", DEVICES)):
            _offer(self._boxes[name], {value: choice_name(name, value) for value in values})
        for name, box in self._boxes.items():
            box.connect("currentIndexChanged(int)", partial(self._store, name, partial(getattr, box, "currentData")))
        for role in STRUCTURE_ROLES:
            self._boxes[role].connect("currentIndexChanged(int)", self._measure)
        edit = ui.excludedSlicesLineEdit
        edit.connect("textEdited(QString)", partial(self._store, "excludedSlices", lambda: edit.text))
        edit.connect("editingFinished()", self._measure)

    def refresh(self) -> None:
        self._refreshing = True
        try:
            self._show(self._choices())
        finally:
            self._refreshing = False

    def _show(self, choices: CineChoices) -> None:
        ui = self._ui
        frames = 0
        for role, selector in self._selectors.items():
            selector.setCurrentNode(choices.node(role))
        with suppress(InputError):  # the line under Apply tells
            frames = len(CineSource(choices.node("source")).times)
        numbers = {str(frame): str(frame) for frame in range(frames)}
        _offer(ui.endSystoleFrameComboBox, {"": _("Choose a frame"), **numbers})
        names = {key: segment.GetName() for key, segment in _segments(choices).items()}
        for role in STRUCTURE_ROLES:
            _offer(self._boxes[role], {"": _("None"), **names})
        for name, box in self._boxes.items():
            box.currentIndex = box.findData(choices.settings.get(name, choices.text(name)))
        if ui.excludedSlicesLineEdit.text != choices.text("excludedSlices"):  # or the cursor would jump
            ui.excludedSlicesLineEdit.text = choices.text("excludedSlices")
        ui.cineRolesSection.visible = bool(names)
        ui.endSystoleLabelsSelector.enabled = choices.node("labels") is not None
        has_second = bool(choices.node("labels") and choices.node("endSystoleLabels"))
        ui.endSystoleFrameComboBox.enabled = has_second
        # A choice in a collapsed section still counts, so its header says so.
        notes = [_("end-systole")] if has_second else []
        if choices.text("excludedSlices").strip():
            notes.append(_("excluded slices"))
        noted = _("Settings (with {notes})").format(notes=", ".join(notes))
        ui.cineMoreSection.text = noted if notes else _("End-systole and settings")

    def _choices(self) -> CineChoices:
        return CineChoices(self._logic.getParameterNode())

    def _changed_by_user(self) -> bool:
        return not self._refreshing and self._scene_is_settled()

    def _store(self, name: str, read: Callable[[], str], *_value: object) -> None:
        if self._changed_by_user():
            self._choices().set_text(name, read())

    def _measure(self, *_value: object) -> None:
        def measure() -> str:
            if result := (choices := self._choices()).own_result:
                self._logic.setCineRoles(result, **{role: getattr(choices.roles, role) for role in _ROLES})
            return ""

        if self._changed_by_user():
            self._attempt(measure)

    def _store_node(self, role: str) -> None:
        choices = self._choices()
        chosen = self._selectors[role].currentNode()
        if not self._changed_by_user() or chosen is choices.node(role):
            return
        with slicer.util.NodeModify(choices.parameters):
            if role == "source":  # outlines, roles and frames belong to one cine
                choices.choose(chosen, None, CineRoles())
            choices.set_node(role, chosen)
            for name in STRUCTURE_ROLES if role == "labels" else ():  # an ID means something else in another node
                choices.set_text(name, "")


def _segments(choices: CineChoices) -> Segments:
    with suppress(InputError):
        if result := choices.own_result:
            return segments_in(result) | (segments_of(result.labels) if result.labels else {})
        return segments_of(choices.node("labels"))
    return {}


def _offer(box: Any, entries: dict[str, str]) -> None:
    if list(entries.items()) != [(box.itemData(index), box.itemText(index)) for index in range(box.count)]:
        box.clear()
        for value, text in entries.items():
            box.addItem(text, value)
