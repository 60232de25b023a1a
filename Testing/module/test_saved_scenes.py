"""A saved scene reopens with its results, settings and views, in this format and in every earlier one."""

import re
from pathlib import Path

import numpy as np
import slicer

from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.scene.transform_nodes import field_links
from module import scene_samples as samples
from module.helpers import apply_and_wait, choose, figures_in, grid_of, names_in_folder, pick, pixels
from module.scene_samples import POINTS, from_world
from module.view_checks import grid_pixels
from module.view_scenes import names_on_screen


def save_and_reload(folder):
    folder.mkdir(parents=True, exist_ok=True)
    assert slicer.util.saveScene(str(folder / "scene.mrb"))
    slicer.mrmlScene.Clear()
    slicer.util.loadScene(str(folder / "scene.mrb"))


def contents(result):
    cells = {
        name: [
            [table.GetCellText(row, column) for column in range(table.GetNumberOfColumns())]
            for row in range(table.GetNumberOfRows())
        ]
        for name, table in result.tables.items()
    }
    plots = {name: chart.GetPlotSeriesNode().GetYColumnName() for name, chart in result.plots.items()}
    inputs = {role: node.GetName() for role, node in result.inputs.by_role().items()}
    return result.figures, result.node("page").GetText(), cells, plots, inputs, names_in_folder(result)


def test_results_settings_and_views_come_back(logic, pair, ui, tmp_path):
    pair.moving.SetName('a/b <i> "Pintér", 数据')
    samples.put_under(pair.moving, samples.add_linear(samples.affine((1, 2, 3), (1, 0, 0))))
    segments = samples.add_segmentation(grid_of(pair.moving))
    segments.SetDisplayVisibility(False)  # loading decides whether it lies over or under the grid
    logic.repairFolds(
        logic.inspect(samples.add_grid_transform(samples.fold), pair.fixed, pair.moving, movingLabels=segments)
    )
    choose(ui, pair)
    pick(ui.presetComboBox, "brain")
    pick(ui.linearComboBox, "rigid")
    ui.closenessSlider.value, ui.replaceCheckBox.checked = 3, True
    ui.movingIgnoreSelector.setCurrentNode(segments)
    pick(ui.movingIgnoreSegmentComboBox, "cyst")
    apply_and_wait(ui)
    result = logic.results()[-1]
    view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
    result.warped.GetDisplayNode().SetWindowLevel(140, 70)  # round numbers: a scene file keeps only six digits
    view.SetFieldOfView(150, 120, 2)
    view.JumpSliceByCentering(0.125, 0.125, 1)
    ui.everywhereCheckBox.click()
    stored, report, picture = [contents(it) for it in logic.results()], result.report, pixels()
    words = ui.verdictLabel.text, ui.reasonsLabel.text, ui.summaryLabel.text
    mapped = [from_world(node, POINTS) for node in (result.transform, result.inverse)]
    worst_error = slicer.util.arrayFromVolume(result.likelyError).max()

    save_and_reload(tmp_path / "Pintér 数据" / "a b")
    assert [contents(it) for it in logic.results()] == stored
    _, repaired, result = logic.results()
    for node, expected in zip((result.transform, result.inverse), mapped, strict=True):
        np.testing.assert_allclose(from_world(node, POINTS), expected, atol=1e-5)
    for node in (result.transform, result.inverse, repaired.transform):
        assert field_links(node.GetTransformFromParent())[0].GetInterpolationModeAsString() == "Linear"
    assert result.report == report
    assert slicer.util.arrayFromVolume(result.likelyError).max() == worst_error > 5
    assert result.transform.GetAttribute("AttGANRegistration.formatVersion") == "5"
    assert logic.getParameterNode().GetParameter("formatVersion") == "5"
    assert ui.movingSelector.currentNode() is result.moving
    boxes = (ui.presetComboBox, ui.linearComboBox, ui.movingIgnoreSegmentComboBox)
    assert [box.currentData for box in boxes] == ["brain", "rigid", "cyst"]
    assert (ui.closenessSlider.value, ui.replaceCheckBox.checked) == (3, True)
    assert (ui.verdictLabel.text, ui.reasonsLabel.text, ui.summaryLabel.text) == words
    np.testing.assert_array_equal(pixels(), picture)
    view.JumpSliceByCentering(0.125, 0.125, 9)
    assert (grid_pixels(pixels()) != grid_pixels(picture)).sum() > 1000, "the grid should follow the slice"
    ui.gridCheckBox.click()
    assert not grid_pixels(pixels()).any()


def test_a_scene_of_format_1_opens_whole_and_can_be_worked_on(logic, ui):
    slicer.util.loadScene(str(Path(__file__).parent / "stored" / "format-1.mrb"))
    (result,) = logic.results()
    assert Parameters(logic.getParameterNode()).result == result
    np.testing.assert_allclose(from_world(result.transform, (10, 20, -5)), (12.51195, 15.35623, -3.58562), atol=1e-4)
    assert all((result.inverse, result.warped, result.jacobian, result.labels))
    assert (ui.movingSelector.currentNode(), ui.methodComboBox.currentData) == (result.moving, "refine")
    assert figures_in(ui.summaryLabel)["Jacobian"] == "0.78 to 1.26"
    assert (ui.gridCheckBox.checked, grid_pixels(pixels("Green")).any()) == (True, True)

    figures = logic.inspect(result.transform, result.fixed, result.moving).figures
    assert (figures["folded_cells"], figures["inverse"]) == (0, "stored")
    new = logic.register(result.fixed, result.moving, replace=result)
    assert (new.warped.GetName(), len(slicer.util.getNodes("*to fixed Jacobian"))) == ("moving to fixed warped", 1)


def test_a_scene_of_format_2_opens_whole_and_can_be_worked_on(logic, ui):
    slicer.util.loadScene(str(Path(__file__).parent / "stored" / "format-2.mrb"))
    (result,) = logic.results()
    assert result.transform.GetAttribute("AttGANRegistration.formatVersion") == "2"
    np.testing.assert_allclose(from_world(result.transform, (10, 20, -5)), (14.14588, 18.11854, -3.79462), atol=1e-4)
    assert all((result.inverse, result.warped, result.jacobian, result.labels, result.inverseError, result.tables))
    boxes = (ui.presetComboBox, ui.methodComboBox, ui.linearComboBox)
    assert [box.currentData for box in boxes] == ["published", "fcnet", "none"]
    assert (ui.verdictLabel.text, figures_in(ui.summaryLabel)["Jacobian"]) == ("Check this result", "0.51 to 2.02")
    assert (ui.inverseErrorCheckBox.checked, grid_pixels(pixels("Green")).any()) == (True, True)
    assert (result.attention, ui.attentionCheckBox.enabled, ui.attentionOutputCheckBox.checked) == ({}, False, False)

    new = logic.register(result.fixed, result.moving, attention=True, replace=result)
    assert (logic.results(), len(new.attention)) == ([new], 3)
    assert logic.getParameterNode().GetParameter("formatVersion") == "5"


def test_a_scene_of_format_3_opens_whole_and_can_be_worked_on(logic, ui):
    slicer.util.loadScene(str(Path(__file__).parent / "stored" / "format-3.mrb"))
    (result,) = logic.results()
    assert result.transform.GetAttribute("AttGANRegistration.formatVersion") == "3"
    np.testing.assert_allclose(from_world(result.transform, (10, 20, -5)), (14.14576, 18.11530, -3.80095), atol=1e-4)
    assert all((result.inverse, result.warped, result.jacobian, result.labels, result.attention, result.tables))
    assert (ui.presetComboBox.currentData, ui.metricComboBox.currentData) == ("brain", "auto")
    assert (ui.fixedGuidesSelector.currentNode(), ui.guidingCheckBox.checked) == (None, True)
    assert ("Landmark error" in ui.summaryLabel.text, "Metric" in ui.summaryLabel.text) == (True, False)

    assert len(logic.inspect(result.transform, **vars(result.inputs)).figures["landmarks"]) == 4
    apply_and_wait(ui)
    assert (len(logic.results()), logic.getParameterNode().GetParameter("formatVersion")) == (3, "5")


def test_a_scene_of_format_4_opens_whole_and_is_judged_on_what_it_measured(logic, ui, tmp_path):
    slicer.util.loadScene(str(Path(__file__).parent / "stored" / "format-4.mrb"))
    (result,) = logic.results()
    assert result.transform.GetAttribute("AttGANRegistration.formatVersion") == "4"
    np.testing.assert_allclose(from_world(result.transform, (10, 20, -5)), (14.14818, 18.12973, -3.80877), atol=1e-4)
    assert all((result.warped, result.jacobian, result.labels, result.tables, result.plots))
    assert [round(row["dice"], 3) for row in result.figures["structures"]] == [0.535, 0.668, 0.658]
    assert "3 of 3 structures fail" in ui.summaryLabel.text
    for index in range(ui.figuresComboBox.count):
        ui.figuresComboBox.currentIndex = index
        assert ui.figuresTable.rowCount

    stored, page = result.node("page").GetText(), logic.exportHtml(result, tmp_path / "report.html").read_text()
    assert ("SURNAME" in stored, "SURNAME" in page) == (True, False)
    assert re.findall("<img.*?>", page) == re.findall("<img.*?>", stored) != []
    assert not any(b"SURNAME" in file.read_bytes() for file in logic.exportCsv(result, tmp_path))

    logic.updateReport(result, tolerances={"dice": 0.6, "surface_mean": 3, "surface_95": 6}, identifiers=True)
    save_and_reload(tmp_path / "again")
    figures = logic.results()[0].figures
    assert [row["result"] for row in figures["structures"]] == ["fail", "incomplete", "incomplete"]
    assert (figures["format_version"], figures["fixed_name"]) == (3, "12: SURNAME^GIVEN")


def test_a_scene_of_format_5_from_before_the_likely_error_opens_whole(logic, ui):
    slicer.util.loadScene(str(Path(__file__).parent / "stored" / "format-5.mrb"))
    (result,) = logic.results()
    np.testing.assert_allclose(from_world(result.transform, (10, 20, -5)), (13.21320, 15.64555, -3.64608), atol=1e-4)
    assert all((result.inverse, result.warped, result.jacobian, result.labels, result.tables, result.plots))
    assert (result.likelyError, result.figures["worst_places"], result.figures["reviewer"]) == (None, [], "A. Reviewer")
    assert (result.figures["tolerances"]["dice"], ui.likelyErrorButton.enabled) == (0.6, False)
    shown = [slicer.app.layoutManager().sliceWidget(name).mrmlSliceCompositeNode() for name in names_on_screen()]
    assert {it.GetNodeReference("backgroundVolume") for it in shown} == {
        result.node("before"),
        result.warped,
        result.fixed,
    }


def test_an_imported_scene_adds_its_own_result_and_leaves_no_view_behind(logic, pair, tmp_path):
    logic.show(logic.register(pair.fixed, pair.moving, show=False), compare="checkerboard")
    assert slicer.util.saveScene(str(tmp_path / "scene.mrb"))
    slicer.util.loadScene(str(tmp_path / "scene.mrb"))
    first, second = logic.results()
    assert not {first.fixed, *first.owned_nodes()} & {second.fixed, *second.owned_nodes()}
    logic.restoreViews()
    assert (first.node("checkerboard"), second.node("checkerboard")) == (None, None)
