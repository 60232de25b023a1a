"""`attgan template`, and what a batch adds for an atlas."""

import json
import re
import shutil

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.transform import Rotation

import attgan
from attgan import io
from attgan.geometry import Field, Mapping
from attgan.transforms import averaging
from batch.cohorts import GRID, save_subject
from engine.commands import refused
from engine.scenes import picture

SIZES_AND_SHIFTS = [(0.85, -2), (0.9, 3), (1.1, 2)]


@pytest.fixture
def scans(tmp_path):
    for name, (size, shift) in zip("abc", SIZES_AND_SHIFTS, strict=True):
        save_subject(tmp_path / f"scans/{name}.nrrd", size, shift=shift)
    return tmp_path / "scans"


def correlation(first, second):
    return np.corrcoef(first.array.ravel(), second.array.ravel())[0, 1]


def test_the_template_has_the_mean_size_and_place(scans, tmp_path, registered):
    built = attgan.template(scans, tmp_path / "out", method="affine", rounds=1)
    size, shift = np.mean(SIZES_AND_SHIFTS, 0)
    fits = [picture(built.image.grid, lambda it, by=by: (it - shift) / (by * size))[0] for by in (0.98, 1, 1.02)]
    scores = [correlation(built.image, it) for it in fits]
    assert (np.argmax(scores), max(scores) > 0.99) == (1, True)
    assert built.report["mean_displacement_voxels"] < 0.1
    registered.clear()
    assert attgan.template(scans, tmp_path / "out", method="affine", rounds=1).report == built.report
    assert registered == []


@pytest.mark.thorough
def test_the_template_is_the_same_whatever_the_names_and_after_a_stop(scans, tmp_path, registered, capfd):
    options = {"method": "affine", "rounds": 1}
    built = attgan.template(scans, tmp_path / "out", **options)

    def stop(stage, share):
        if stage.startswith("Round 1 of 1: Registering: 1"):
            raise attgan.Cancelled

    for old, new in zip("abc", "zyx", strict=True):
        shutil.move(scans / f"{old}.nrrd", scans / f"{new}.nrrd")
    with pytest.raises(attgan.Cancelled):
        attgan.template(scans, tmp_path / "again", progress=stop, **options)
    assert not (tmp_path / "again/template.nrrd").exists()
    for most in (2, 0):
        registered.clear()
        assert_array_equal(attgan.template(scans, tmp_path / "again", **options).image.array, built.image.array)
        assert len(registered) == most
    assert attgan.template(scans, tmp_path / "again", method="affine", rounds=2).report["rounds"] == 2
    assert len(registered) == 3
    assert "--overwrite" in refused(capfd, tmp_path, "template", scans, "-o", tmp_path / "again")


def test_turned_scans_do_not_shrink_the_mean_shape_and_a_shared_bend_is_undone():
    image = picture(GRID)[0]
    bend = Field.from_millimetres(np.sin(GRID.points()[..., ::-1] / 5), GRID)
    turns = np.tile(np.eye(4), (2, 1, 1))
    turns[:, :3, :3] = Rotation.from_euler("z", [[40], [-40]], degrees=True).as_matrix()
    shape = averaging.mean_shape(image, [Mapping(turn, bend) for turn in turns]).mapping
    points = averaging.anatomy_points(image)
    # Turning about the origin also moves the anatomy's centre, which is no change of shape.
    assert np.ptp(shape(points) - points - bend.at(points), axis=0).max() < 0.02
    assert np.abs(shape(averaging.way_back(shape, GRID)(points)) - points).max() < 0.15


def test_a_scan_that_cannot_be_read_is_named(scans, tmp_path, registered):
    (scans / "d.nrrd").write_text("no image")
    with pytest.raises(attgan.InputError, match=r"d\.nrrd"):
        attgan.template(scans, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_an_atlas_batch_gives_normalised_scans_both_log_jacobians_and_a_page(tmp_path, registered):
    save_subject(atlas := tmp_path / "atlas.nrrd")
    save_subject(tmp_path / "scans/large.nrrd", 1.1, shift=2)
    (tmp_path / "scans/x&y.nrrd").write_text("no image")
    done = attgan.register_batch(tmp_path / "scans", tmp_path / "out", atlas=atlas, log_jacobians=True, method="affine")
    assert [(it["id"], it["status"]) for it in done.pairs] == [("x&y", "failed"), ("large", "ok")]
    folder = done.pairs[1]["folder"]
    assert correlation(io.read_volume(folder / "normalised.nrrd"), io.read_volume(atlas)) > 0.99
    maps = json.loads((tmp_path / "out/batch.json").read_text())["log_jacobians"]
    assert_allclose(io.read_volume(folder / maps["file"]).array, 3 * np.log(1.1), atol=0.02)
    assert_allclose(io.read_volume(folder / maps["without_affine"]).array, 0, atol=1e-4)
    page = (tmp_path / "out/cohort.html").read_text()
    assert re.findall("<h3>(.*?)</h3>", page) == ["x&amp;y: failed", "large: No problem found"]
    assert (page.count("data:image/jpeg"), str(tmp_path) in page) == (1, False)
