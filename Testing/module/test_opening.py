"""Results of the command line, opened in the scene and the panel."""

import json
import shutil

import numpy as np
import pytest
import qt
import slicer

from attgan import io, tasks
from attgan.batch.plan import Member
from attgan.batch.tables import Cohort
from attgan.batch.task import Request
from attgan.errors import InputError
from attgan.job import no_progress
from attgan.settings import Settings
from AttGANRegistrationLib.panel import open_section
from AttGANRegistrationLib.views.layers import is_reviewing
from module import fake_worker
from module import scene_samples as samples
from module.helpers import click_and_wait, figures_in, scene_state, small_inputs
from module.scene_samples import POINTS, from_world

INPUTS = small_inputs()
RECORD = {"moving_to_fixed_volume": 1.0, "jacobian_sd_log": 0.1, "volumes": {}}


def write(folder, page=False, method="auto", **formats):
    result = fake_worker.known_result(INPUTS, Settings(method=method, attention=page))
    result.report["format_version"] = 1
    result.report["quality"] |= {"dice": 0.654, "label_names": {"17": "Left <b>lobe"}}
    review = tasks.review_result(INPUTS, result, no_progress)
    result.report["quality"]["local_correlation_after"] = review.inspection.figures["local_correlation_after"]
    if page:
        result.report["inspection"] = review.inspection.figures
    io.write_results(folder, INPUTS, result, extras={"report.html": review.page.encode()} if page else {}, **formats)
    return result


@pytest.fixture(scope="module")
def batch(tmp_path_factory):
    """Its rows are "a/1", "plain" and "lost"; only the first has a page."""
    folder = tmp_path_factory.mktemp("batch")
    members = [Member(name, {}) for name in ("a/1", "plain", "lost")]
    for member in members[:2]:
        member.report = write(folder / member.folder, page=member is members[0]).report | {"batch": RECORD}
    members[2].failure = "no such file"
    (folder / "batch.json").write_text(json.dumps(Cohort(members, "", {}).index(Request(Settings()))))
    return folder


def report_in(folder):
    return json.loads((folder / "report.json").read_text())


def test_a_folder_opens_by_itself_with_its_transforms_maps_labels_and_verdict(logic, ui, batch, monkeypatch):
    monkeypatch.chdir(batch)
    before = {file: file.stat().st_mtime_ns for file in batch.rglob("*")}
    result = logic.openResults("plain/report.json")
    np.testing.assert_allclose(
        landed := from_world(result.transform, POINTS), fake_worker.true_mapping(POINTS), atol=0.1
    )
    np.testing.assert_allclose(from_world(result.inverse, landed), POINTS, atol=0.1)
    assert result.figures["verdict"] == report_in(batch / "plain")["verdict"]
    assert (result.fixed, result.moving, len(result.figures["worst_places"])) == (None, None, 2)
    assert all((result.warped, result.jacobian, result.likelyError, result.tables))
    colors = result.labels.GetDisplayNode().GetColorNode()
    assert [colors.GetColorName(label) for label in (17, 2035)] == ["Left <b>lobe", "2035"]
    assert (ui.verdictLabel.text, figures_in(ui.summaryLabel)["Mean Dice"]) == ("Check this result", "0.654")
    assert (ui.checkerboardCompareButton.enabled, ui.likelyErrorButton.enabled) == (False, True)
    assert "<img" in result.node("page").GetText()
    assert {file: file.stat().st_mtime_ns for file in batch.rglob("*")} == before


def test_a_row_with_its_volumes_has_the_runs_own_figures_and_can_be_mended(logic, batch, tmp_path):
    for side in ("fixed", "moving"):
        io.write_volume(getattr(INPUTS, side), tmp_path / f"{side}.nrrd")
    fixed, moving = (slicer.util.loadVolume(str(tmp_path / f"{side}.nrrd")) for side in ("fixed", "moving"))
    result = logic.openResults(batch, fixed, moving, row="a/1")  # Slicer has turned the left-handed one round
    assert (result.fixed, result.moving, list(result.attention)) == (fixed, moving, list(fake_worker.GATE_CENTRES))
    assert result.figures == report_in(batch / Member("a/1", {}).folder)["inspection"]
    assert logic.mend(result, 1).moving is moving


def test_an_affine_result_in_other_formats_becomes_a_matrix(logic, tmp_path):
    write(tmp_path, method="affine", image_format="nii.gz", transform_format="h5")
    result = logic.openResults(tmp_path, show=False)
    np.testing.assert_allclose(
        np.linalg.inv(slicer.util.arrayFromTransformMatrix(result.transform)), fake_worker.LINEAR, atol=1e-6
    )


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_another_image_on_the_same_grid_is_refused(logic, pair, batch, side):
    image = getattr(INPUTS, side)
    noise = np.random.default_rng(0).permutation(image.array.ravel()).reshape(image.array.shape)
    other = samples.add_volume(noise, image.grid, "other")
    before = scene_state()
    with pytest.raises(InputError, match=f'"other" is not the {side} image'):
        logic.openResults(batch / "plain", **{"fixed": pair.fixed, "moving": pair.moving, side: other})
    assert scene_state() == before


def test_what_cannot_be_opened_is_refused_with_its_cause(logic, batch, tmp_path):
    def spoiled(name, **changes):
        folder = shutil.copytree(batch / "plain", tmp_path / name)
        (folder / "report.json").write_text(json.dumps(report_in(folder) | changes))
        return folder

    shutil.copy(batch / "plain/inverse.nrrd", spoiled("changed") / "transform.nrrd")
    (spoiled("bare") / "warped.nrrd").unlink()
    (spoiled("cut") / "batch.json").write_text('{"pairs": [')
    before = scene_state()
    for folder, row, words in (
        (tmp_path / "absent", None, "there is no folder"),
        (tmp_path, None, "holds no report.json"),
        (batch, None, 'such as row="a/1"'),
        (batch, "lost", r"no results \(failed\)"),
        (batch / "plain", "a/1", "holds no batch"),
        (tmp_path / "cut", None, "is damaged"),
        (tmp_path / "changed", None, "changed since it was judged"),
        (tmp_path / "bare", None, "warped image is missing"),
        (spoiled("cine", frames=6), None, "results of a cine"),
        (spoiled("newer", format_version=99), None, "a newer attgan"),
    ):
        with pytest.raises(InputError, match=words):
            logic.openResults(folder, row=row)
    assert scene_state() == before


def test_the_button_asks_for_a_row_and_leaves_out_a_volume_of_another_run(ui, logic, pair, batch, monkeypatch):
    offered = []

    def choose_the_last():
        dialog = slicer.app.activeModalWidget()
        offered[:] = dialog.comboBoxItems()
        dialog.setTextValue(offered[1])
        dialog.accept()

    monkeypatch.setattr(open_section, "ask_for_folder", lambda *_: str(batch))
    ui.fixedSelector.setCurrentNode(pair.fixed)
    ui.movingSelector.setCurrentNode(samples.add_volume(INPUTS.moving.array[::-1] ** 2, INPUTS.moving.grid, "other"))
    qt.QTimer.singleShot(0, choose_the_last)
    click_and_wait(ui, ui.openResultsButton)
    (result,) = logic.results()
    assert offered == ["a/1 (warning)", "plain (warning)", "lost (failed)"]
    assert (result.warped.GetName(), result.fixed, result.moving) == ("plain warped", pair.fixed, None)
    assert (is_reviewing(), ui.statusLabel.text.startswith("To compare the images, choose")) == (True, True)
