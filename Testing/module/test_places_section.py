"""The panel's list of worst places, and mending one."""

import numpy as np
import pytest
import slicer

from module import scene_samples as samples
from module.helpers import click_and_wait, figures_in, wait_until

INTERACTION = slicer.vtkMRMLInteractionNode


@pytest.fixture
def result(ui, logic, pair):
    return logic.register(pair.fixed, pair.moving)


@pytest.fixture
def mended(monkeypatch):
    """The arguments of each mend that the panel starts."""
    calls = []
    logic = slicer.util.getModuleLogic("AttGANRegistration")
    start = logic.startMend
    monkeypatch.setattr(logic, "startMend", lambda *given, **options: calls.append(given) or start(*given, **options))
    return calls


def is_placing():
    return slicer.app.applicationLogic().GetInteractionNode().GetCurrentInteractionMode() == INTERACTION.Place


def click_in_a_view(ui, position):
    """As Slicer's place mode does it."""
    assert is_placing()
    asked = ui.statusLabel.text
    application = slicer.app.applicationLogic()
    slicer.mrmlScene.GetNodeByID(application.GetSelectionNode().GetActivePlaceNodeID()).AddControlPointWorld(position)
    application.GetInteractionNode().SwitchToViewTransformMode()
    wait_until(lambda: ui.statusLabel.text != asked)


def test_a_click_goes_to_a_place_and_mend_takes_that_place_or_a_box(ui, logic, result, mended):
    places = result.figures["worst_places"]
    assert (ui.placesTable.rowCount, ui.mendButton.text) == (len(places), "Mend place 1")
    assert ui.placesTable.item(1, 1).text().startswith(f"{places[1]['likely_error_mm']:.1f} mm")
    ui.placesTable.cellClicked.emit(1, 0)
    view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    np.testing.assert_allclose(slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3], places[1]["ras"], atol=1e-4)
    assert (ui.likelyErrorButton.checked, ui.mendButton.text) == (True, "Mend place 2")

    ui.drawBoxButton.click()
    box = ui.mendRegionSelector.currentNode()
    np.testing.assert_allclose([*box.GetCenter(), box.GetSize()[0] / 2], [*places[1]["ras"], places[1]["radius_mm"]])
    click_and_wait(ui, ui.mendButton)
    second = logic.results()[1]
    assert ui.resultComboBox.currentText == "moving to fixed mended transform"
    ui.placesTable.cellClicked.emit(0, 0)
    click_and_wait(ui, ui.mendButton)
    assert mended == [(result, box, None, None), (second, 1, None, None)]


@pytest.mark.parametrize("parent", [False, True])
def test_two_clicks_on_anatomy_that_is_aligned_become_guides_that_are_partners(ui, logic, pair, parent):
    result = logic.register(pair.fixed, pair.moving)
    if parent:
        pair.moving.SetAndObserveTransformNodeID(result.transform.GetID())
    place = result.worst_place(1)["ras"]
    ui.addPairButton.click()
    assert "Fixed view" in ui.statusLabel.text
    click_in_a_view(ui, place)
    assert "Warped view" in ui.statusLabel.text
    click_and_wait(ui, ui.mendButton)
    assert ("no partner" in ui.statusLabel.text, is_placing()) == (True, False)
    ui.addPairButton.click()
    click_in_a_view(ui, place)
    assert (is_placing(), ui.clearPairsButton.text) == (False, "Clear 1 pair")
    click_and_wait(ui, ui.mendButton)
    assert float(figures_in(ui.summaryLabel)["Left at the guides"].split()[0]) < 0.05
    assert not ui.clearPairsButton.enabled
    assert not any(node.GetDisplayVisibility() for node in slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode"))


def test_a_mend_that_fails_leaves_no_guides_and_clear_removes_the_clicks(ui, result, pair):
    ui.addPairButton.click()
    for _side in ("fixed", "warped"):
        click_in_a_view(ui, result.worst_place(1)["ras"])
    pair.moving.SetName("refused")
    click_and_wait(ui, ui.mendButton)
    assert ui.statusLabel.text.startswith("Not done")
    assert len(slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode")) == 1
    ui.clearPairsButton.click()
    assert (slicer.util.getNodesByClass("vtkMRMLMarkupsFiducialNode"), ui.clearPairsButton.enabled) == ([], False)


def test_without_both_volumes_it_says_what_is_needed_and_nothing_reads_as_a_failure(ui, logic, pair):
    logic.inspect(samples.add_grid_transform(), pair.fixed)
    assert ("both volumes" in ui.placesLabel.text, ui.mendButton.enabled) == (True, False)
    assert ui.mendObstacleLabel.text == "Mending needs the result's fixed and moving volumes."
    assert ui.verdictLabel.text == "No problem found"
    assert set(figures_in(ui.summaryLabel)) == {"Folded cells", "Jacobian", "Inverse error"}
