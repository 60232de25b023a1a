"""The panel's Cine tab, and the manual's examples."""

import re
from pathlib import Path

import numpy as np
import pytest
import qt
import slicer

from AttGANRegistrationLib.installation import packages
from manual import examples
from module import cine_samples as samples
from module.cine_samples import CAVITY_ML, ED, ES, FRAMES, NAMES
from module.helpers import click_and_wait, figures_in, pick, run_in_slicer, scene_state, wait_until


@pytest.fixture
def tab(ui):
    ui.tabs.setCurrentWidget(ui.cineTab)
    return ui


@pytest.fixture
def chosen(tab):
    tab.cineSelector.setCurrentNode(cine := samples.add_cine())
    tab.cineLabelsSelector.setCurrentNode(samples.add_segmentation())
    return cine


def exclude(tab, text):
    tab.excludedSlicesLineEdit.text = text
    tab.excludedSlicesLineEdit.textEdited.emit(text)
    tab.excludedSlicesLineEdit.editingFinished.emit()


def edv(tab):
    return float(re.search(r"EDV ([\d.]+)", tab.cineSummaryLabel.text)[1])


def test_the_tab_says_what_the_cine_is_and_which_frame_is_the_reference(tab, pair):
    assert (tab.cineApplyButton.enabled, tab.cineObstacleLabel.text) == (False, "Choose a cine.")
    cine = samples.add_cine()
    assert tab.cineSelector.nodeCount() == 1
    tab.cineSelector.setCurrentNode(cine)
    assert tab.cineDescriptionLabel.text == "3 slices x 6 phases\nReference: the frame shown, 1 (133.3 ms)"
    assert (tab.cineApplyButton.enabled, tab.stackButton.visible, tab.cineRolesSection.visible) == (True, False, False)
    samples.browser_of(cine).SetSelectedItemNumber(3)
    assert (tab.frameSlider.value, tab.cineDescriptionLabel.text.endswith("3 (400 ms)")) == (3, True)
    tab.frameSlider.value = 5
    assert samples.browser_of(cine).GetSelectedItemNumber() == 5
    assert tab.excludedSlicesLineEdit.toolTip


@pytest.mark.parametrize(
    ("add", "size", "button"),
    [
        (samples.add_flat_sequence, "3 slices x 6", "Make a stack"),
        (samples.add_multivolume, "3 slices x 6", "Make a stack"),
        (lambda: samples.add_sequence_for_each_slice()[0], "1 slice x 6", "Stack with 2 more slices"),
    ],
)
def test_one_click_makes_any_other_form_a_stack_to_browse_and_draw_on(tab, add, size, button):
    tab.cineSelector.setCurrentNode(add())
    assert (tab.cineDescriptionLabel.text.startswith(size), tab.stackButton.text) == (True, button)
    tab.stackButton.click()
    proxy = samples.proxy_of(tab.cineSelector.currentNode())
    assert np.array_equal(slicer.util.arrayFromVolume(proxy), FRAMES[ED])
    assert (scene_state()[1][0][0], tab.stackButton.visible, tab.frameSlider.visible) == (proxy.GetID(), False, True)


def test_slices_of_another_study_are_not_offered_for_the_stack(tab):
    first, _second, third = samples.add_sequence_for_each_slice()
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    tree.CreateItem(tree.CreateStudyItem(tree.GetSceneItemID(), "other"), samples.proxy_of(third))
    tab.cineSelector.setCurrentNode(first)
    assert tab.stackButton.text == "Stack with 1 more slice"


def test_no_role_is_guessed_and_the_figures_follow_roles_slices_and_edits(tab, chosen, logic, monkeypatch):
    monkeypatch.setattr("attgan.heart.agreement.sentence", lambda *_given: "It reads low.")
    assert (tab.cavityComboBox.currentText, tab.cavityComboBox.itemText(1)) == ("None", NAMES[samples.CAVITY])
    click_and_wait(tab, tab.cineApplyButton)
    assert (tab.ejectionLabel.visible, "which structure is the cavity" in tab.agreementLabel.text) == (False, True)
    assert {"Folded cells": "0", "Inverse error": "0.012 mm"}.items() <= figures_in(tab.cineSummaryLabel).items()
    assert (tab.verdictLabel.text, "only <b>pretended" in tab.cineReasonsLabel.text) == ("Check this result", True)

    pick(tab.cavityComboBox, "Segment_0")
    pick(tab.myocardiumComboBox, "Segment_1")
    assert tab.ejectionLabel.text == f"Ejection fraction: {100 - 100 * CAVITY_ML[ES] / CAVITY_ML[ED]:.1f}%"
    assert (tab.agreementLabel.text, edv(tab)) == ("It reads low.", round(CAVITY_ML[ED], 1))
    assert ("circumferential -" in tab.cineSummaryLabel.text, tab.strainPlotButton.visible) == (True, True)

    exclude(tab, "1 - 2")
    base = (samples.labels_at(ED)[0] == samples.CAVITY).sum() * samples.VOXEL_ML
    assert edv(tab) == round(base, 1)
    exclude(tab, "two")
    assert ('not as "two"' in tab.statusLabel.text, tab.cineApplyButton.enabled) == (True, False)
    exclude(tab, "")
    erased = samples.erase_slice(*logic.cineResults(), ES)
    wait_until(lambda: f"ESV {CAVITY_ML[ES] - erased:.1f}," in tab.cineSummaryLabel.text)


def test_end_systolic_outlines_need_their_frame_and_then_give_the_users_own_figure(tab, chosen):
    pick(tab.cavityComboBox, "Segment_0")
    tab.endSystoleLabelsSelector.setCurrentNode(samples.add_segmentation(ES))
    assert (tab.cineApplyButton.enabled, "which frame" in tab.cineObstacleLabel.text) == (False, True)
    pick(tab.endSystoleFrameComboBox, str(ES))
    tab.frameSlider.value = ES
    assert (tab.cineApplyButton.enabled, "go to the frame" in tab.cineObstacleLabel.text) == (False, True)
    tab.frameSlider.value = ED
    click_and_wait(tab, tab.cineApplyButton)
    assert tab.agreementLabel.text == "From your own outlines of both frames."


def test_choices_and_result_are_saved_with_the_scene(tab, chosen, tmp_path, capfd):
    pick(tab.cavityComboBox, "Segment_0")
    exclude(tab, "2")
    click_and_wait(tab, tab.cineApplyButton)
    tab.cineGridCheckBox.click()
    summary = tab.cineSummaryLabel.text
    samples.reopen(tmp_path, capfd)
    assert (tab.cineSelector.currentNode().GetName(), tab.cavityComboBox.currentData) == ("heart", "Segment_0")
    assert (tab.excludedSlicesLineEdit.text, tab.cineSummaryLabel.text) == ("2", summary)
    assert (tab.cineLabelsCheckBox.checked, tab.cineGridCheckBox.checked) == (True, False)
    tab.restoreViewsButton.click()
    assert (tab.cineLabelsCheckBox.checked, tab.restoreViewsButton.enabled) == (False, False)
    slicer.mrmlScene.Clear()
    assert (tab.cineResultForm.visible, tab.cineObstacleLabel.text) == (False, "Choose a cine.")


def test_a_cine_of_an_older_scene_gets_its_verdict_and_one_list_holds_both_kinds(tab, chosen, logic, pair, monkeypatch):
    click_and_wait(tab, tab.cineApplyButton)
    (result,) = logic.cineResults()
    older = {name: value for name, value in result.report.items() if name not in ("verdict", "notices")}
    monkeypatch.setattr(type(result), "report", older)
    logic.register(pair.fixed, pair.moving)
    assert (tab.resultComboBox.count, tab.pairResultForm.visible, tab.playButton.visible) == (2, True, False)
    tab.resultComboBox.activated.emit(1)
    assert (tab.pairResultForm.visible, tab.playButton.visible) == (False, True)
    assert (tab.verdictLabel.text, tab.cineReasonsLabel.text) == ("Check this result", "• It was only <b>pretended.")
    tab.restoreViewsButton.click()
    assert (tab.resultComboBox.currentIndex, tab.playButton.visible) == (1, True)


def test_the_buttons_play_plot_and_save(tab, chosen, logic, monkeypatch, tmp_path):
    pick(tab.myocardiumComboBox, "Segment_1")
    click_and_wait(tab, tab.cineApplyButton)
    (result,) = logic.cineResults()
    tab.playButton.click()
    assert result.browser.GetPlaybackActive()
    result.browser.SetPlaybackActive(False)
    assert not tab.playButton.checked
    tab.strainPlotButton.click()
    assert slicer.util.getNode("vtkMRMLPlotViewNode*").GetPlotChartNodeID() == result.plots["strain"].GetID()
    monkeypatch.setattr(qt.QFileDialog, "getSaveFileName", lambda *_: str(tmp_path / "mine"))
    tab.exportCurvesButton.click()
    assert "Radial strain (%)" in (tmp_path / "mine.csv").read_text()
    tab.cineReportButton.click()
    assert "image/gif" in (tmp_path / "mine.html").read_text()


@pytest.mark.parametrize("answer", [True, False])
def test_applying_again_on_another_frame_asks_where_the_outlines_belong(tab, chosen, logic, monkeypatch, answer):
    click_and_wait(tab, tab.cineApplyButton)
    monkeypatch.setattr(slicer.util, "confirmYesNoDisplay", lambda _question: answer)
    tab.frameSlider.value = ES
    click_and_wait(tab, tab.cineApplyButton)
    assert [result.reference for result in logic.cineResults()] == ([ED] if answer else [ED, ED])
    assert (f"the edges of frame {ED}" in tab.statusLabel.text) == answer


def test_a_run_keeps_both_tabs_busy_until_it_is_cancelled(tab, chosen):
    chosen.SetName("endless")
    tab.cineApplyButton.click()
    wait_until(lambda: tab.statusLabel.text == "Pretending...")
    assert (tab.cineApplyButton.enabled, tab.inputsSection.enabled, tab.progressBar.visible) == (False, False, True)
    click_and_wait(tab, tab.cancelButton)
    assert (tab.statusLabel.text, tab.cineApplyButton.enabled) == ("Cancelled.", True)


def test_the_first_run_asks_before_it_installs(tab, chosen, logic, monkeypatch):
    questions = []
    monkeypatch.setattr(packages, "missing", lambda: ["numba"])
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", questions.append)
    click_and_wait(tab, tab.cineApplyButton)
    assert (["numba" in question for question in questions], logic.cineResults()) == ([True], [])
    assert ("Not installed yet: numba" in tab.installationLabel.text, tab.installationLabel.visible) == (True, True)


def test_deleting_the_cine_and_its_outlines_leaves_the_result_to_be_measured(tab, chosen):
    click_and_wait(tab, tab.cineApplyButton)
    for node in (tab.cineLabelsSelector.currentNode(), chosen):
        slicer.mrmlScene.RemoveNode(node)
    pick(tab.cavityComboBox, "Segment_0")
    assert (edv(tab), tab.cineObstacleLabel.text) == (round(CAVITY_ML[ED], 1), "Choose a cine.")


def test_the_example_menu_leads_to_a_beating_heart_that_is_ready_to_run(tab):
    tab.tabs.currentIndex = 0
    tab.exampleButton.menu().actions()[-1].trigger()
    assert (tab.cineApplyButton.visible, tab.cineApplyButton.enabled) == (True, True)
    assert (tab.cineDescriptionLabel.text[:20], tab.cavityComboBox.currentText) == ("5 slices x 16 phases", "Cavity")


@pytest.mark.harness
def test_the_manuals_examples_run_on_the_real_worker_without_a_main_window(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check = 'import sys\nassert "torch" not in sys.modules and result.report["quality"]["folded_cells"] == 0'
    Path("script.py").write_text(examples("how-to/cine") + check)
    finished = run_in_slicer("--no-main-window", "script.py")
    assert (finished.returncode, finished.stderr) == (0, "")
    assert float(finished.stdout.split()[0]) == pytest.approx(60, abs=5)  # the phantom's ejection fraction
    assert len(Path("curves.csv").read_text().splitlines()) == 17
