"""Inspecting, repairing and exporting transforms that other tools made."""

import csv
import html
import json
from functools import partial

import numpy as np
import pytest
import qt
import slicer

from attgan.cli.main import main
from attgan.errors import Cancelled, InputError
from module import scene_samples as samples
from module.helpers import choose, click_and_wait, folder_names, grid_of, is_offered, oblique_grid, scene_state
from module.scene_samples import from_world

PLANTED = {3: np.array([14.0, 0, 0]), 17: np.array([-14.0, 4, 0])}  # at the centres of these labels
FINE_GRID = oblique_grid((40, 44, 48), (2, 2, 2), (5, -10, 15))
PROBES = np.random.default_rng(0).uniform(-20, 20, (40, 3))
TRANSFORMS = {
    "linear": samples.add_linear,
    "field": samples.add_grid_transform,
    "field stored backwards": lambda: samples.add_grid_transform(to_parent=True),
    "B-spline": lambda: samples.add_bspline(samples.affine(scale=1.05)),
    "thin plate": samples.add_thin_plate,
    "chain": samples.add_chain,
}


def two_folds(points):
    moved = points.copy()
    for centre, strength, width in zip(PLANTED.values(), (2.6, 1.8), (50, 30), strict=True):
        offset = points - centre
        moved -= strength * offset * (0, 0, 1) * np.exp(-np.sum(offset**2, -1, keepdims=True) / width)
    return moved


def add_folded(**options):
    return samples.add_grid_transform(two_folds, FINE_GRID, "folded", **options)


def values_at(node, points):
    return slicer.util.arrayFromVolume(node)[tuple(np.rint(grid_of(node).index_of(points)).astype(int).T)]


@pytest.mark.parametrize("kind", TRANSFORMS)
def test_any_transform_is_judged_as_slicer_applies_it(logic, pair, kind):
    transform = TRANSFORMS[kind]()
    marks = samples.add_markups(from_world(transform, samples.POINTS) + np.array([0, 3, 4]))
    result = logic.inspect(transform, pair.fixed, pair.moving, fixedPoints=samples.add_markups(), movingPoints=marks)
    assert (result.transform, result.figures["folded_cells"], result.folds) == (transform, 0, None)
    assert result.figures["landmark_error_mm"] == pytest.approx(5, abs=0.05)

    grid = grid_of(pair.fixed)
    voxels = grid.points()[tuple(np.rint(grid.index_of(PROBES)).astype(int).T)]
    slopes = [
        (from_world(transform, voxels + step) - from_world(transform, voxels - step)) / 4 for step in 2 * np.eye(3)
    ]
    np.testing.assert_allclose(values_at(result.jacobian, voxels), np.linalg.det(np.stack(slopes, -1)), atol=0.03)
    samples.put_under(pair.moving, transform)
    shown = slicer.vtkSlicerVolumesLogic.ResampleVolumeToReferenceVolume(pair.moving, pair.fixed)
    np.testing.assert_allclose(values_at(result.warped, voxels), values_at(shown, voxels), atol=0.5)


def test_it_makes_no_difference_whether_the_moving_volume_is_shown_under_the_transform(logic, pair):
    transform = samples.add_grid_transform()

    def figures():
        labels = {"movingLabels": pair.moving_labels, "fixedLabels": pair.fixed_labels}
        return logic.inspect(transform, pair.fixed, pair.moving, **labels).figures

    plain = figures()
    assert plain["dice"] != plain["dice_before"]
    for node in (pair.moving, pair.moving_labels):
        samples.put_under(node, transform)
        assert figures() == plain


def test_a_transform_needs_no_images(logic):
    result = logic.inspect(add_folded())
    assert (result.figures["verdict"]["level"], result.warped) == ("bad", None)
    with pytest.raises(InputError, match="choose a fixed volume"):
        logic.inspect(samples.add_linear())


def test_the_words_say_which_image_is_larger(logic):
    grid = oblique_grid((36, 36, 36), (1, 1, 1), (0, 0, 0))
    fixed, moving = (samples.add_volume(100 * samples.ball(grid, 0, r).astype("f4"), grid) for r in (10, 12))
    labels = samples.add_volume(samples.ball(grid, 0, 12).astype("u1"), grid, labels=True)
    result = logic.inspect(samples.add_linear(np.diag([1.2, 1.2, 1.2, 1])), fixed, moving, movingLabels=labels)
    (sphere,) = result.figures["structures"]
    assert sphere["volume_change_percent"] == pytest.approx(72.8, abs=0.1)
    assert sphere["volume_change"] == "grew from fixed to moving"
    assert "Above 1, the structure is larger in the moving image" in result.node("page").GetText()
    np.testing.assert_allclose(slicer.util.arrayFromVolume(result.jacobian), 1.728, rtol=1e-5)


@pytest.mark.parametrize("to_parent", [False, True])
def test_the_panel_finds_planted_folds_jumps_to_them_and_repairs_them(ui, logic, pair, to_parent):
    choose(ui, pair)
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    assert (ui.inspectButton.enabled, ui.inspectStatusLabel.text) == (False, "Choose a transform.")
    ui.inspectedSelector.setCurrentNode(transform := add_folded(to_parent=to_parent))
    original = from_world(transform, PROBES * 0.1 + (0, 30, 0))
    click_and_wait(ui, ui.inspectButton)
    (result,) = logic.results()
    assert (result.figures["verdict"]["level"], is_offered(ui, ui.foldsSection)) == ("bad", True)
    assert "fold" in ui.verdictLabel.text.lower() + ui.reasonsLabel.text
    clusters = result.figures["fold_clusters"]
    assert [cluster["structure"] for cluster in clusters] == ["Label 3", "Label 17"]
    assert ui.foldsTable.rowCount == result.tables["folds"].GetNumberOfRows() == 2
    for row, centre in enumerate(PLANTED.values()):
        assert np.linalg.norm(clusters[row]["position"] - centre) < 3
        ui.foldsTable.cellClicked.emit(row, 1)
        view = slicer.app.layoutManager().sliceWidget("Green").mrmlSliceNode()
        np.testing.assert_allclose(
            slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3], clusters[row]["position"], atol=1e-6
        )

    click_and_wait(ui, ui.repairButton)
    repaired = logic.results()[1]
    assert (is_offered(ui, ui.foldsSection), ui.resultComboBox.currentText) == (False, "folded repaired")
    assert logic.inspect(repaired.transform, pair.fixed).figures["folded_cells"] == 0
    np.testing.assert_allclose(from_world(repaired.transform, PROBES * 0.1 + (0, 30, 0)), original, atol=0.01)
    assert 0.5 < repaired.figures["repair"]["max_move_mm"] < 8
    if not to_parent:
        points = FINE_GRID.points()[12:28, 14:30, 8:40]
        moved = np.linalg.norm(from_world(repaired.transform, points) - from_world(transform, points), axis=-1)
        assert repaired.figures["repair"]["max_move_mm"] == pytest.approx(moved.max(), abs=1e-3)


def test_choosing_a_transform_chooses_the_volumes_that_it_refers_to(ui, logic, pair):
    def chosen():
        roles = ("fixed", "moving", "fixedLabels", "movingLabels")
        return [getattr(ui, f"{role}Selector").currentNode() for role in roles]

    result = logic.register(pair.fixed, pair.moving, method="rigid")
    choose(ui, pair)
    ui.fixedLabelsSelector.setCurrentNode(pair.fixed_labels)
    ui.inspectedSelector.setCurrentNode(result.inverse)
    assert chosen() == [pair.moving, pair.fixed, pair.moving_labels, pair.fixed_labels]
    (other := samples.add_linear()).SetNodeReferenceID(other.GetFixedNodeReferenceRole(), result.warped.GetID())
    ui.inspectedSelector.setCurrentNode(other)
    assert chosen() == [result.warped, pair.fixed, None, pair.fixed_labels]


def test_what_was_left_behind_when_its_volume_went_under_a_result_is_refused(logic, pair):
    nodes = {"fixed": pair.fixed, "moving": pair.moving, "movingLabels": pair.moving_labels, "show": False}
    result, other = logic.register(**nodes), samples.add_linear()
    plain = logic.inspect(other, **nodes).figures["structures"]
    samples.put_under(pair.moving, result.transform)
    for run in (logic.register, partial(logic.register, initial=result.transform), partial(logic.inspect, other)):
        with pytest.raises(InputError, match='but "moving labels" is not'):
            run(**nodes)
    with pytest.raises(InputError, match="under the inverse of this transform"):
        logic.inspect(result.inverse, pair.moving, pair.fixed)
    samples.put_under(pair.moving_labels, result.transform)
    assert logic.inspect(other, **nodes).figures["structures"] == plain


def test_a_linear_result_that_was_adjusted_by_hand_is_not_judged_by_its_old_inverse(logic, pair):
    result = logic.register(pair.fixed, pair.moving, method="rigid", show=False)
    result.transform.SetMatrixTransformToParent(slicer.util.vtkMatrixFromArray(np.eye(4)))
    figures = logic.inspect(result.transform, pair.fixed, pair.moving, show=False).figures
    assert (figures["verdict"]["level"], figures.get("inverse_error_mm", 0)) == ("good", pytest.approx(0, abs=1e-6))


def test_folds_can_be_repaired_after_inputs_were_deleted_or_emptied(logic, pair):
    labels = {"movingLabels": pair.moving_labels, "fixedLabels": pair.fixed_labels, "movingMask": pair.fixed_labels}
    result = logic.inspect(add_folded(), pair.fixed, pair.moving, **labels, show=False)
    pair.moving.SetAndObserveImageData(None)
    logic.show(result, compare="sideBySide")
    for node in (pair.moving, pair.moving_labels):
        slicer.mrmlScene.RemoveNode(node)
    assert logic.repairFolds(result, show=False).figures["folded_cells"] == 0


def test_cancel_gets_through_while_a_transform_is_sampled(logic, pair):
    transform, stages = samples.add_thin_plate(), []
    before = scene_state()

    def cancel_at_once(stage, _share):
        stages.append(stage)
        run.cancel()

    run = logic.startInspection(transform, pair.fixed, pair.moving, onProgress=cancel_at_once)
    with pytest.raises(Cancelled):
        run.wait()
    assert (stages, scene_state(), folder_names(), logic.worker.busy) == (["Reading the transform"], before, [], False)


@pytest.mark.parametrize("kind", ["field", "B-spline", "folded"])
def test_the_command_line_gives_the_same_figures(logic, pair, kind, tmp_path, capfd):
    transform = add_folded() if kind == "folded" else TRANSFORMS[kind]()
    ours = logic.inspect(
        transform, pair.fixed, pair.moving, movingLabels=pair.moving_labels, fixedLabels=pair.fixed_labels
    )
    arguments = ["inspect", str(tmp_path / "t.h5"), "--json"]
    assert slicer.util.saveNode(transform, arguments[1])
    for role, node in vars(pair).items():
        arguments += [f"--{role.replace('_', '-')}", str(tmp_path / f"{role}.nrrd")]
        assert slicer.util.saveNode(node, arguments[-1])
    assert main(arguments) == 0
    theirs = json.loads(capfd.readouterr().out)
    numbers = {key: value for key, value in ours.figures.items() if isinstance(value, int | float)}
    assert len(numbers) > 15
    assert {key: theirs[key] for key in numbers} == pytest.approx(numbers, rel=1e-3, abs=2e-3)
    assert theirs["verdict"]["level"] == ours.figures["verdict"]["level"]


def test_tables_and_plots_hold_the_figures(logic, pair):
    slicer.app.layoutManager().setLayout(slicer.vtkMRMLLayoutNode.SlicerLayoutFourUpView)  # it outlives a scene
    labels = {"movingLabels": pair.moving_labels, "fixedLabels": pair.fixed_labels}
    points = {"movingPoints": samples.add_markups(), "fixedPoints": samples.add_markups()}
    result = logic.inspect(samples.add_grid_transform(), pair.fixed, pair.moving, **labels, **points)
    figures = result.figures
    expected = {
        "structures": [row["dice"] for row in figures["structures"]],
        "landmarks": [row["error_mm"] for row in figures["landmarks"]],
        "histogram": figures["jacobian_histogram"]["share"],
    }
    for name, values in expected.items():
        series = result.plots[name].GetPlotSeriesNode()
        assert series.GetTableNode() is result.tables[name]
        plotted = slicer.util.arrayFromTableColumn(series.GetTableNode(), series.GetYColumnName())
        np.testing.assert_allclose(plotted, values, rtol=1e-4)
    assert result.tables["summary"].GetCellText(0, 1) == figures["verdict"]["headline"]

    layout = slicer.mrmlScene.GetFirstNodeByClass("vtkMRMLLayoutNode")
    own = layout.GetViewArrangement()
    logic.showPlot(result, "structures")
    assert layout.GetViewArrangement() != own
    logic.restoreViews()
    assert layout.GetViewArrangement() == own


def test_exports_keep_names_as_text_and_replace_nothing_unasked(ui, logic, pair, tmp_path, monkeypatch):
    folder = tmp_path / "Pintér 数据" / "a b"
    folder.mkdir(parents=True)
    pair.moving.SetName("=1+1")
    segments = samples.add_segmentation(grid_of(pair.moving))
    folded = logic.inspect(add_folded(), pair.fixed, pair.moving, movingLabels=segments, identifiers=True)
    monkeypatch.setattr(qt.QFileDialog, "getSaveFileName", lambda *_: str(folder / "mine"), raising=False)
    monkeypatch.setattr(qt.QFileDialog, "getExistingDirectory", lambda *_: str(folder), raising=False)
    ui.exportHtmlButton.click()
    ui.exportCsvButton.click()
    page = html.unescape(raw := (folder / "mine.html").read_text())
    assert ("a/b <i> Pintér 数据" in page, "<i>" in raw, "data:image" in raw) == (True, False, True)
    cells = {
        cell
        for file in folder.glob("*.csv")
        for row in csv.reader(file.read_text("utf-8-sig").splitlines())
        for cell in row
    }
    assert "a/b <i> Pintér 数据" in cells
    assert not any(cell.startswith("=") for cell in cells)

    smooth = logic.inspect(samples.add_grid_transform(), pair.fixed)
    ui.exportHtmlButton.click()
    assert "already holds mine.html" in ui.statusLabel.text
    with pytest.raises(FileExistsError):
        logic.exportCsv(smooth, folder)
    assert (folder / "mine.html").read_text() == raw == folded.node("page").GetText()
    (folder / "landmarks.csv").write_text("x,y,z\n1,2,3\n")  # the user's own
    logic.exportCsv(smooth, folder, overwrite=True)
    assert {file.name for file in folder.iterdir()} == {
        "mine.html",
        "summary.csv",
        "pass_fail.csv",
        "histogram.csv",
        "landmarks.csv",
    }
