"""Tolerances, reviewer and identifiers in the panel and the console."""

import numpy as np
import pytest
import slicer

from attgan.errors import InputError
from AttGANRegistrationLib.parameters import Parameters
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose, figures_in, pick, scene_state
from module.test_saved_scenes import save_and_reload


def results_column(result):
    table = result.tables["pass_fail"]
    return [table.GetCellText(row, 1) for row in range(2, table.GetNumberOfRows())]


def exported(logic, result, folder):
    files = [logic.exportHtml(result, folder / "report.html", True), *logic.exportCsv(result, folder, True)]
    return "".join(file.read_text("utf-8") for file in files) + result.stored_figures


def test_an_edit_judges_anew_without_the_worker_and_is_saved(ui, logic, pair, tmp_path, monkeypatch):
    choose(ui, pair)
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    apply_and_wait(ui)
    (result,) = logic.results()
    pick(ui.figuresComboBox, "pass_fail")
    assert (result.figures["one_patient"], result.figures["tolerances_set"]) == (False, [])
    assert (results_column(result), ui.figuresTable.item(2, 2).text()) == (["not judged"] * 3, "0.5352")
    assert "Tolerances" not in figures_in(ui.summaryLabel)
    before = scene_state()
    with monkeypatch.context() as patch:
        patch.setattr(slicer.util.getModuleLogic("AttGANRegistration"), "worker", None)
        ui.toleranceDice.value = 0.6  # between the first structure's and the others'
        ui.reviewerEdit.text, ui.commentEdit.plainText = "Pintér <b>", 'two\nlines "quoted"'
    assert (results_column(result), scene_state()) == (["fail", "pass", "pass"], before)
    assert [ui.figuresTable.item(row, 1).text() for row in (2, 3, 4)] == ["fail", "pass", "pass"]
    assert (ui.figuresTable.item(2, 2).text(), result.figures["tolerances_set"]) == ("✗ 0.5352", ["dice"])
    assert ui.passFailLabel.text.startswith("1 of 3 structures fails, 2 pass.")
    assert ui.passFailLabel.text in ui.summaryLabel.text

    save_and_reload(tmp_path)
    (result,) = logic.results()
    typed = ui.toleranceDice.value, ui.reviewerEdit.text, ui.commentEdit.plainText
    assert typed == (0.6, "Pintér <b>", 'two\nlines "quoted"')
    assert all(text in exported(logic, result, tmp_path) for text in ("at least 0.6", "Pint&#233;r &lt;b&gt;"))
    apply_and_wait(ui)
    assert (ui.toleranceDice.value, ui.reviewerEdit.text, result.figures["reviewer"]) == (0.6, "", "Pintér <b>")
    ui.defaultTolerancesButton.click()
    assert [it.figures["tolerances"]["dice"] for it in logic.results()] == [0.6, 0.8]
    assert [it.figures["tolerances_set"] for it in logic.results()] == [["dice"], []]


def test_a_tolerance_that_is_named_judges_two_people_even_at_its_default(ui, logic, pair):
    labels = {"movingLabels": pair.moving_labels, "fixedLabels": pair.fixed_labels}
    result = logic.register(pair.fixed, pair.moving, **labels, tolerances={"dice": 0.8})
    assert (result.figures["tolerances_set"], results_column(result)) == (["dice"], ["fail"] * 3)
    ui.toleranceSurface95.value += 1
    ui.toleranceSurface95.value -= 1
    parameters = Parameters(logic.getParameterNode())
    assert list(parameters.tolerances) == result.figures["tolerances_set"] == ["dice", "surface_95"]
    parameters.node.UnsetParameter("tolerancesSet")  # as earlier releases stored them
    assert parameters.tolerances == {}


def test_the_console_sets_them_for_a_run_and_afterwards(ui, logic, pair):
    result = logic.inspect(samples.add_grid_transform(), pair.fixed, tolerances={"surface95": 3}, reviewer="R")
    logic.updateReport(result, tolerances={"jacobianMax": 1}, comment="C")
    assert (ui.toleranceSurface95.value, ui.toleranceJacobianMax.value, ui.reviewerEdit.text) == (3, 1, "R")
    assert ui.verdictLabel.text == "Check this result"
    assert ui.reasonsLabel.text.startswith("• Tolerances are not met: the whole image fails.")
    repaired = logic.repairFolds(result).figures
    assert (repaired["tolerances"], repaired["reviewer"]) == (result.figures["tolerances"], "")
    for changes in ({"tolerances": {"dice": 2}}, {"tolerances": 2}, {"reviewer": 5}, {"dice": 0.5}):
        with pytest.raises(InputError):
            logic.updateReport(result, **changes)


def test_the_patient_and_the_volumes_are_named_only_while_that_is_asked_for(ui, logic, pair, tmp_path):
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    patient = tree.CreateSubjectItem(tree.GetSceneItemID(), "SECRET")
    tree.SetItemAttribute(patient, "DICOM.PatientName", "SECRET^NAME")
    tree.SetItemAttribute(patient, "DICOM.PatientID", "SECRET-ID")
    tree.SetItemParent(tree.GetItemByDataNode(pair.fixed), tree.CreateStudyItem(patient, "study"))
    pair.fixed.SetName("12: SECRET")
    result = logic.register(pair.fixed, pair.moving, movingLabels=pair.moving_labels)
    assert "SECRET" not in exported(logic, result, tmp_path)
    ui.identifiersCheckBox.click()
    keys = "fixed_name", "fixed_patient_name", "fixed_patient_id", "moving_patient_id"
    assert [result.figures[key] for key in keys] == ["12: SECRET", "SECRET^NAME", "SECRET-ID", None]
    assert "SECRET-ID" in logic.exportHtml(result, tmp_path / "named.html").read_text()
    ui.identifiersCheckBox.click()
    assert "SECRET" not in exported(logic, result, tmp_path) + result.node("page").GetText()


def test_fixed_labels_alone_give_volume_changes(logic, pair):
    result = logic.register(pair.fixed, pair.moving, fixedLabels=pair.fixed_labels)
    labels, jacobian = map(slicer.util.arrayFromVolume, (pair.fixed_labels, result.jacobian))
    changes = slicer.util.arrayFromTableColumn(result.tables["volume_change"], "Volume change (%)")
    masks = labels == 3, labels == 17, labels == 2035, labels > 0
    np.testing.assert_allclose(changes, [100 * (jacobian[mask].mean() - 1) for mask in masks], rtol=1e-3)
    assert (result.labels, results_column(result)) == (None, ["not judged"] * 3)


def test_the_main_figures_give_the_volume_change_of_all_structures(ui, logic, pair):
    result = logic.register(pair.fixed, pair.moving, fixedLabels=pair.fixed_labels)
    change = "{volume_change_ml:+.2f} mL, {volume_change_percent:+.1f}% ({volume_change})"
    assert figures_in(ui.summaryLabel)["All structures"] == change.format(**result.figures["all_structures"])
    logic.register(pair.fixed, pair.moving)
    assert "All structures" not in ui.summaryLabel.text
