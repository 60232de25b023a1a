"""The real .ui file, with a worker whose answers are known."""

import numpy as np
import qt
import slicer

from attgan.settings import DEVICES, METHODS, PRESETS
from AttGANRegistrationLib.parameters import Parameters
from module.helpers import apply_and_wait, choose, pixels, scene_state, wait_until


def shown_result(logic):
    return Parameters(logic.getParameterNode()).result


def test_a_disabled_apply_says_why(ui, pair):
    assert (ui.applyButton.enabled, ui.statusLabel.text) == (False, "Choose a fixed volume.")
    ui.fixedSelector.setCurrentNode(pair.fixed)
    assert (ui.applyButton.enabled, ui.statusLabel.text) == (False, "Choose a moving volume.")
    ui.movingSelector.setCurrentNode(pair.fixed)
    assert not ui.applyButton.enabled
    assert "two different volumes" in ui.statusLabel.text
    ui.movingSelector.setCurrentNode(pair.moving)
    assert (ui.applyButton.enabled, ui.statusLabel.text) == (True, "")


def test_apply_follows_the_parent_of_the_moving_volume(ui, pair, logic):
    choose(ui, pair)
    apply_and_wait(ui)
    pair.moving.SetAndObserveTransformNodeID(shown_result(logic).transform.GetID())
    assert not ui.applyButton.enabled
    assert "non-linear transform" in ui.statusLabel.text
    pair.moving.SetAndObserveTransformNodeID(None)
    assert ui.applyButton.enabled


def test_every_control_has_a_tooltip(ui):
    kinds = (qt.QPushButton, qt.QCheckBox, qt.QComboBox, qt.QProgressBar, slicer.qMRMLNodeComboBox)
    controls = {name: widget for name, widget in vars(ui).items() if isinstance(widget, kinds)}
    assert {"applyButton", "fixedSelector", "gridCheckBox", "presetComboBox"} <= set(controls)
    assert [name for name, widget in controls.items() if not widget.toolTip] == []


def test_the_choices_are_the_engines_and_reach_it(ui, pair, logic):
    for box, declared in ((ui.presetComboBox, PRESETS), (ui.methodComboBox, METHODS), (ui.deviceComboBox, DEVICES)):
        assert [box.itemData(index) for index in range(box.count)] == list(declared)
    choose(ui, pair)
    ui.presetComboBox.currentText = "brain"
    ui.methodComboBox.currentText = METHODS["rigid"]
    ui.deviceComboBox.currentText = "cpu"
    apply_and_wait(ui)
    used = shown_result(logic).report["settings"]
    assert (used["preset"], used["method"], used["device"]) == ("brain", "rigid", "cpu")
    assert (ui.gridCheckBox.enabled, ui.gridCheckBox.checked) == (False, False)


def test_the_preset_picks_the_method_until_one_is_chosen(ui, monkeypatch):
    monkeypatch.setitem(PRESETS, "brain", {"method": "affine"})
    ui.presetComboBox.currentText = "brain"
    assert ui.methodComboBox.currentData == "affine"
    ui.methodComboBox.currentText = METHODS["rigid"]
    ui.presetComboBox.currentText = "general"
    assert ui.methodComboBox.currentData == "rigid"


def test_progress_names_the_stage_and_cancel_ends_the_run(ui, pair):
    pair.moving.SetName("endless")
    choose(ui, pair)
    before = scene_state()
    ui.applyButton.click()
    wait_until(lambda: ui.statusLabel.text == "Pretending...")
    assert (ui.progressBar.visible, ui.progressBar.value) == (True, 50)
    assert (ui.applyButton.enabled, ui.fixedSelector.enabled) == (False, False)
    ui.cancelButton.click()
    wait_until(lambda: ui.applyButton.enabled)
    assert (ui.statusLabel.text, ui.progressBar.visible, ui.resultSection.visible) == ("Cancelled.", False, False)
    assert scene_state() == before


def test_a_refusal_by_the_engine_is_shown(ui, pair):
    pair.moving.SetName("refused")
    choose(ui, pair)
    apply_and_wait(ui)
    assert ui.statusLabel.text == "Cannot register: the moving image is constant."
    assert ui.applyButton.enabled
    ui.presetComboBox.currentText = "brain"
    assert ui.statusLabel.text == ""


def test_the_summary_gives_the_figures_and_keeps_names_as_text(ui, pair):
    pair.moving.SetName("a/b <i>")
    choose(ui, pair)
    apply_and_wait(ui)
    for words in ("Folds: none", "Inverse error: 0.012 mm", "1.5 s on cpu", 'Warning: "a/b <i>"'):
        assert words in ui.summaryLabel.text
    assert ui.resultNameLabel.text == "a/b <i> to fixed transform"
    assert {label.textFormat for label in (ui.summaryLabel, ui.resultNameLabel, ui.statusLabel)} == {qt.Qt.PlainText}


def test_deleting_parts_of_the_result_updates_the_panel(ui, pair, logic):
    choose(ui, pair)
    apply_and_wait(ui)
    result = shown_result(logic)
    slicer.mrmlScene.RemoveNode(result.jacobian)
    assert (ui.jacobianCheckBox.enabled, ui.labelsCheckBox.enabled) == (False, True)
    slicer.mrmlScene.RemoveNode(result.transform)
    assert not ui.resultSection.visible


def test_closing_the_scene_empties_the_panel_and_the_views(ui, pair):
    choose(ui, pair)
    ui.presetComboBox.currentText = "brain"
    apply_and_wait(ui)
    slicer.mrmlScene.Clear()
    assert (ui.fixedSelector.currentNode(), ui.presetComboBox.currentText) == (None, "general")
    assert (ui.applyButton.enabled, ui.resultSection.visible) == (False, False)
    assert not np.any(pixels())
