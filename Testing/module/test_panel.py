"""The real .ui file, with a worker whose answers are known."""

import sys
from types import SimpleNamespace

import ctk
import numpy as np
import qt
import slicer

from attgan.example import CREDIT, read_example
from attgan.settings import DEVICES, METHODS, PRESETS, Settings
from attgan.tasks import REGISTRATION_SHARE
from attgan.worker.packing import WORK_SHARE
from AttGANRegistrationLib.parameters import Parameters
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose, figures_in, grid_of, pick, pixels, scene_state, wait_until


def shown_result(logic):
    return Parameters(logic.getParameterNode()).result


def test_a_disabled_apply_says_why(ui, pair):
    assert (ui.applyButton.enabled, ui.obstacleLabel.text) == (False, "Choose a fixed volume.")
    ui.fixedSelector.setCurrentNode(pair.fixed)
    assert (ui.applyButton.enabled, ui.obstacleLabel.text) == (False, "Choose a moving volume.")
    ui.movingSelector.setCurrentNode(pair.fixed)
    assert not ui.applyButton.enabled
    assert "two different volumes" in ui.obstacleLabel.text
    ui.movingSelector.setCurrentNode(pair.moving)
    assert (ui.applyButton.enabled, ui.obstacleLabel.text) == (True, "")


def test_every_control_has_a_tooltip(ui):
    kinds = (qt.QPushButton, qt.QCheckBox, qt.QComboBox, qt.QProgressBar, qt.QSlider, qt.QTableWidget)
    kinds += (qt.QDoubleSpinBox, qt.QPlainTextEdit, slicer.qMRMLNodeComboBox, ctk.ctkPathLineEdit)
    controls = {name: widget for name, widget in vars(ui).items() if isinstance(widget, kinds)}
    assert {"applyButton", "fixedSelector", "gridCheckBox", "presetComboBox"} <= set(controls)
    assert [name for name, widget in controls.items() if not widget.toolTip] == []


def test_the_choices_are_the_engines_and_reach_it(ui, pair, logic):
    for box, declared in ((ui.presetComboBox, PRESETS), (ui.methodComboBox, METHODS), (ui.deviceComboBox, DEVICES)):
        assert [box.itemData(index) for index in range(box.count)] == list(declared)
    choose(ui, pair)
    pick(ui.presetComboBox, "brain")
    pick(ui.methodComboBox, "rigid")
    pick(ui.deviceComboBox, "cpu")
    apply_and_wait(ui)
    used = shown_result(logic).report["settings"]
    assert (used["preset"], used["method"], used["device"]) == ("brain", "rigid", "cpu")
    assert (ui.gridCheckBox.enabled, ui.gridCheckBox.checked) == (False, False)


def test_the_preset_sets_the_method_and_another_method_shows_on_the_closed_settings(ui):
    pick(ui.presetComboBox, "body")
    assert (ui.methodComboBox.currentData, ui.settingsSection.text) == ("refine", "Settings and outputs")
    pick(ui.methodComboBox, "rigid")
    assert (ui.presetComboBox.currentData, ui.settingsSection.text) == ("body", "Settings (Rigid only)")
    pick(ui.presetComboBox, "general")
    assert (ui.methodComboBox.currentData, ui.settingsSection.text) == ("auto", "Settings and outputs")


def test_the_published_recipe_is_that_of_the_chosen_method(ui, pair, logic):
    choose(ui, pair)
    pick(ui.presetComboBox, "published")
    for method, linear in (("attgan", "affine"), ("fcnet", "none")):
        pick(ui.methodComboBox, method)
        assert (ui.applyButton.enabled, ui.linearComboBox.currentData) == (True, linear)
        assert (ui.refineCheckBox.enabled, ui.closenessSlider.enabled) == (False, False)
        assert ui.modelPathEdit.enabled == ui.attentionOutputCheckBox.enabled == (method == "attgan")
        sent = Settings.from_preset(**Parameters(logic.getParameterNode()).settings)
        assert (sent.recipe, sent.method, sent.linear) == ("published", method, linear)
    for method in ("refine", "affine", "rigid"):
        pick(ui.methodComboBox, method)
        assert (ui.applyButton.enabled, ui.obstacleLabel.text.endswith("choose attgan or fcnet.")) == (False, True)


def test_progress_names_the_stage_and_cancel_ends_the_run(ui, pair):
    pair.moving.SetName("endless")
    choose(ui, pair)
    before = scene_state()
    ui.applyButton.click()
    wait_until(lambda: ui.statusLabel.text == "Pretending...")
    assert (ui.progressBar.visible, ui.progressBar.value) == (True, round(50 * REGISTRATION_SHARE * WORK_SHARE))
    assert (ui.applyButton.enabled, ui.fixedSelector.enabled) == (False, False)
    ui.cancelButton.click()
    wait_until(lambda: ui.applyButton.enabled)
    assert (ui.statusLabel.text, ui.progressBar.visible, ui.resultTab.visible) == ("Cancelled.", False, False)
    assert scene_state() == before


def test_a_refusal_by_the_engine_is_shown(ui, pair):
    pair.moving.SetName("refused")
    choose(ui, pair)
    apply_and_wait(ui)
    assert ui.statusLabel.text == "Not done: the moving image is constant."
    assert ui.applyButton.enabled
    pick(ui.presetComboBox, "brain")
    assert ui.statusLabel.text == ""


def test_the_summary_gives_the_figures_and_keeps_names_as_text(ui, pair):
    pair.moving.SetName("a/b <i>")
    choose(ui, pair)
    apply_and_wait(ui)
    rows = figures_in(ui.summaryLabel)
    assert (rows["Folded cells"], rows["Inverse error"][:3], rows["Time"]) == ("0", "0.0", "1.5 s on cpu")
    assert '"a/b <i>" was only pretended' in ui.reasonsLabel.text
    assert ui.resultComboBox.currentText == "a/b <i> to fixed transform"
    labels = (ui.verdictLabel, ui.reasonsLabel, ui.statusLabel, ui.inspectStatusLabel, ui.obstacleLabel)
    assert {label.textFormat for label in labels} == {qt.Qt.PlainText}


def test_deleting_parts_of_the_result_updates_the_panel(ui, pair, logic):
    choose(ui, pair)
    apply_and_wait(ui)
    result = shown_result(logic)
    slicer.mrmlScene.RemoveNode(result.jacobian)
    assert (ui.jacobianCheckBox.enabled, ui.labelsCheckBox.enabled) == (False, True)
    slicer.mrmlScene.RemoveNode(result.transform)
    assert (ui.verdictLabel.visible, ui.restoreViewsButton.visible, ui.restoreViewsButton.enabled) == (
        False,
        True,
        True,
    )
    ui.restoreViewsButton.click()
    assert (ui.restoreViewsButton.enabled, ui.pairTab.visible) == (False, True)


def test_closing_the_scene_empties_the_panel_and_the_views(ui, pair):
    choose(ui, pair)
    pick(ui.presetComboBox, "brain")
    apply_and_wait(ui)
    slicer.mrmlScene.Clear()
    assert (ui.fixedSelector.currentNode(), ui.presetComboBox.currentData) == (None, "general")
    assert (ui.applyButton.enabled, ui.resultTab.visible) == (False, False)
    assert not np.any(pixels())


def test_a_newcomer_sees_only_the_first_controls(ui):
    seen = {
        name
        for name, widget in vars(ui).items()
        if name.endswith(("Selector", "ComboBox", "CheckBox", "Slider", "Button")) and widget.visible
    }
    assert seen == {
        *("fixedSelector", "movingSelector", "swapButton", "exampleButton"),
        *("presetComboBox", "applyButton"),
    }


def test_the_further_settings_reach_the_engine_and_those_without_effect_are_disabled(ui, pair, logic, tmp_path):
    choose(ui, pair)
    pick(ui.linearComboBox, "none")
    ui.closenessSlider.value = -2
    ui.modelPathEdit.currentPath = str(tmp_path / "mine.safetensors")
    assert (ui.applyButton.enabled, ui.obstacleLabel.text[:22]) == (False, "There is no model file")
    (tmp_path / "mine.safetensors").touch()
    ui.jacobianOutputCheckBox.checked = False
    apply_and_wait(ui)
    result = shown_result(logic)
    expected = {"linear": "none", "closeness": -0.5, "model": str(tmp_path / "mine.safetensors")}
    assert expected.items() <= result.report["settings"].items()
    assert (result.jacobian, result.warped is None) == (None, False)

    ui.modelPathEdit.currentPath = ""
    assert Parameters(logic.getParameterNode()).settings["model"] == ""
    ui.refineCheckBox.checked = False
    assert (ui.closenessSlider.enabled, ui.modelPathEdit.enabled) == (False, True)
    pick(ui.methodComboBox, "rigid")
    assert not any(it.enabled for it in (ui.linearComboBox, ui.refineCheckBox, ui.modelPathEdit))
    ui.replaceCheckBox.checked = True
    apply_and_wait(ui)
    assert [it.report["settings"]["method"] for it in logic.results()] == ["rigid"]


def test_swap_exchanges_all_that_belongs_to_each_side(ui, pair):
    choose(ui, pair)
    ui.fixedIgnoreSelector.setCurrentNode(lesions := samples.add_segmentation(grid_of(pair.fixed)))
    pick(ui.fixedIgnoreSegmentComboBox, "cyst")
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    ui.initialSelector.setCurrentNode(samples.add_linear())
    assert (ui.masksSection.text, ui.settingsSection.text) == (
        "Masks (1 chosen)",
        "Settings (with a start)",
    )
    ui.swapButton.click()
    roles = ("fixed", "moving", "fixedLabels", "movingLabels", "fixedIgnore", "movingIgnore", "initial")
    chosen = [getattr(ui, f"{role}Selector").currentNode() for role in roles]
    assert chosen == [pair.moving, pair.fixed, pair.moving_labels, pair.fixed_labels, None, lesions, None]
    assert ui.movingIgnoreSegmentComboBox.currentText == "Cyst"


def test_deleting_a_chosen_node_chooses_no_other_in_its_place(ui, pair, logic):
    choose(ui, pair)
    mask, _other = (samples.add_roi(name=name) for name in "ab")
    ui.fixedMaskSelector.setCurrentNode(mask)
    for node in (mask, pair.moving):
        slicer.mrmlScene.RemoveNode(node)
    assert (ui.fixedMaskSelector.currentNode(), ui.movingSelector.currentNode()) == (None, None)
    assert set(Parameters(logic.getParameterNode()).inputs.by_role()) == {"fixed", "movingLabels"}


def test_the_examples_are_loaded_chosen_and_shown(ui, pair, monkeypatch):
    brains, generated, heads, _heart = ui.exampleButton.menu().actions()
    ui.fixedMaskSelector.setCurrentNode(samples.add_roi())
    generated.trigger()
    assert (ui.movingLabelsSelector.currentNode().GetName(), ui.applyButton.enabled) == ("Example moving labels", True)
    assert ui.fixedMaskSelector.currentNode() is None
    assert pixels().max() > 150

    brains.trigger()
    labels = ui.movingLabelsSelector.currentNode()
    assert (ui.statusLabel.text, labels.GetDescription(), ui.applyButton.enabled) == (CREDIT, CREDIT, True)
    names = read_example().label_names
    assert {label: labels.GetDisplayNode().GetColorNode().GetColorName(label) for label in names} == names

    downloads = {"MRBrainTumor1": pair.fixed, "MRBrainTumor2": pair.moving}
    monkeypatch.setitem(sys.modules, "SampleData", SimpleNamespace(downloadSample=downloads.__getitem__))
    heads.trigger()
    assert (ui.fixedSelector.currentNode(), ui.movingSelector.currentNode()) == (pair.fixed, pair.moving)
    assert ui.movingLabelsSelector.currentNode() is None


def test_sample_heads_that_cannot_be_downloaded_leave_the_choices_and_say_so(ui, pair, monkeypatch):
    choose(ui, pair)
    monkeypatch.setitem(sys.modules, "SampleData", SimpleNamespace(downloadSample=lambda name: [][0]))
    ui.exampleButton.menu().actions()[2].trigger()
    assert "could not download" in ui.statusLabel.text
    assert ui.fixedSelector.currentNode() is pair.fixed


def test_an_earlier_result_can_be_chosen_again(ui, pair, logic):
    first = logic.register(pair.fixed, pair.moving)
    logic.register(pair.fixed, pair.moving, method="rigid")
    assert ui.resultComboBox.currentIndex == 1
    ui.resultComboBox.activated.emit(0)
    assert (shown_result(logic), ui.resultComboBox.currentIndex) == (first, 0)
    assert f"{first.figures['jacobian_max']:.2f}" in ui.summaryLabel.text


def test_a_node_is_carried_either_way(ui, pair, logic):
    result = logic.register(pair.fixed, pair.moving)
    assert not ui.carryToFixedButton.enabled
    ui.carriedSelector.setCurrentNode(samples.add_markups())
    ui.carryToMovingButton.click()
    assert ui.statusLabel.text == 'Added "points to moving".'
    there = slicer.util.getNode("points to moving")
    expected = samples.from_world(result.transform, samples.POINTS)
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(there, world=True), expected, atol=1e-3)
    ui.carriedSelector.setCurrentNode(there)
    ui.carryToFixedButton.click()
    back = slicer.util.getNode("points to moving to fixed")
    np.testing.assert_allclose(slicer.util.arrayFromMarkupsControlPoints(back, world=True), samples.POINTS, atol=0.15)
