"""Each function gives what its command gives, and a result stands for its folder."""

import argparse
import inspect
import json
import logging

import nibabel
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import attgan
from api.libraries import INPUTS, QUICK, load, place, voxels
from attgan import cli, io
from attgan.api.arguments import SETTINGS
from attgan.workflows import TOLERANCES
from engine.commands import attgan as command
from engine.commands import contents
from engine.known_cine import HEART, register_truly

FUNCTIONS = {"register": "register", "apply": "apply", "inspect": "inspect", "sequence": "register_cine"}


def options(**paths):
    return [word for name, path in paths.items() for word in (f"--{name.replace('_', '-')}", path)]


@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_option_is_a_keyword_and_every_keyword_is_documented(name):
    parser = argparse.ArgumentParser(add_help=False)
    getattr(cli, name).add_arguments(parser)
    function = getattr(attgan, FUNCTIONS[name])
    named = [it.name for it in inspect.signature(function).parameters.values() if it.kind != it.VAR_KEYWORD]
    assert {action.dest for action in parser._actions} - {"json"} <= {*named, *SETTINGS, *TOLERANCES}
    assert [name for name in named if f" {name}: " not in function.__doc__] == []


def test_a_saved_result_is_the_commands_folder(files, tmp_path):
    (tmp_path / "names.csv").write_text("label,name\n1,Cortex\n")
    labels = options(fixed_labels=files["fixed_labels"], moving_labels=files["moving_labels"])
    more = options(label_names=tmp_path / "names.csv", method="rigid", image_format="nii.gz", tolerance_dice=0.5)
    assert command("register", files["fixed"], files["moving"], "-o", tmp_path / "a", "--report", *labels, *more) == 0
    images = {role: load("nibabel", path) for role, path in files.items()}
    more = {"label_names": {1: "Cortex"}, "method": "rigid", "image_format": "nii.gz", "tolerance_dice": 0.5}
    attgan.register(**images, report=True, **more).save(tmp_path / "b")

    first, second = ({path.name: data for path, data in contents(tmp_path / name).items()} for name in "ab")
    assert first.keys() == second.keys()
    assert {name for name in first if first[name] != second[name]} <= {"report.json", "report.html"}  # by their times
    assert json.loads(first["report.json"])["inspection"] == json.loads(second["report.json"])["inspection"]
    assert all(b"Cortex" in first[name] for name in ("pass_fail.csv", "volume_change.csv", "report.html"))


def test_saving_spares_results_and_inputs(files, result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result.save("out", image_format="nii.gz")
    before = contents(tmp_path / "out")
    with pytest.raises(attgan.InputError, match="already holds results"):
        result.save("out")
    again = attgan.register(files["fixed"], nibabel.load("out/warped.nii.gz"), method="rigid")
    monkeypatch.chdir("out")
    with pytest.raises(attgan.InputError, match="this input could be replaced"):
        again.save(".", overwrite=True)
    assert contents(tmp_path / "out") == before


def test_inspect_returns_what_the_command_prints(files, folder, tmp_path, capsys):
    (tmp_path / "names.csv").write_text("label,name\n1,Cortex\n")
    assert command("inspect", folder, "--json", *options(**files, label_names=tmp_path / "names.csv")) == 0
    figures = attgan.inspect(folder, **files, label_names={1: "Cortex"})
    assert figures == json.loads(capsys.readouterr().out)
    assert figures["structures"][0]["name"] == "Cortex"


def test_a_result_stands_for_its_folder(files, result, folder):
    assert attgan.inspect(result) == attgan.inspect(folder)
    assert attgan.inspect(result, **files) == attgan.inspect(folder, **files)
    for invert in (False, True):
        carried = (attgan.apply(it, files["moving"], invert=invert).array for it in (result, folder))
        assert_array_equal(*carried)
    starts = (attgan.register(files["fixed"], files["moving"], initial=it, method="rigid") for it in (result, folder))
    assert_array_equal(*(start.warped.array for start in starts))


def test_points_travel_against_the_transform(result, tmp_path):
    points = INPUTS.moving_points.positions
    carried = attgan.apply(result, points, output=tmp_path / "points.fcsv")
    assert_allclose(result.transform.forward(carried), points, atol=0.01)
    assert_allclose(result.points, result.transform.inverse(points))
    assert_allclose(io.read_points(tmp_path / "points.fcsv").positions, carried, atol=1e-3)
    back = attgan.apply(result, tmp_path / "points.fcsv", invert=True).positions
    assert_allclose(result.transform.inverse(back), carried, atol=0.01)


def test_inverting_a_list_turns_it_round(result, folder):
    matrix = folder / "affine.tfm"
    points = INPUTS.fixed_points.positions
    one_by_one = attgan.apply(matrix, attgan.apply(result, points, invert=True), invert=1)
    assert_allclose(attgan.apply([result, matrix], points, invert=True), one_by_one)


def test_it_logs_tells_its_progress_and_can_be_cancelled(files, caplog):
    shares = []
    with caplog.at_level(logging.INFO, "attgan"):
        found = attgan.register(
            files["fixed"], files["moving"], method="rigid", effort=2, progress=lambda _, share: shares.append(share)
        )
    told = {level: [it.message for it in caplog.records if it.levelname == level] for level in ("INFO", "WARNING")}
    assert told["WARNING"] == found.report["warnings"] != []
    assert told["INFO"][0] == "Reading"
    assert sum(line.startswith("Decided") for line in told["INFO"]) == len(found.report["decisions"])
    assert (shares, shares[-1]) == (sorted(shares), pytest.approx(1))

    def cancel(stage, share):
        if share:
            raise attgan.Cancelled

    with pytest.raises(attgan.Cancelled):
        attgan.register(files["fixed"], files["moving"], progress=cancel, **QUICK)


def test_the_progress_is_full_only_once_the_report_and_the_files_are_there(files, tmp_path):
    told = []

    def tell(stage, share):
        told.append((share, stage, (tmp_path / "out/report.html").exists()))

    attgan.register(files["fixed"], files["moving"], report=True, output=tmp_path / "out", progress=tell, **QUICK)
    assert max(share for share, _, written in told if not written) < 0.99
    assert told[-1] == (1, "Writing", True)


@pytest.fixture
def cine_file(tmp_path, monkeypatch):
    register_truly(monkeypatch)
    image = nibabel.Nifti1Image(HEART.cine.frames.T, HEART.cine.grid.ijk_to_ras)
    image.header["pixdim"][4] = 40
    image.to_filename(tmp_path / "cine.nii")
    return tmp_path / "cine.nii"


def test_a_saved_cine_is_the_commands_folder(cine_file, tmp_path):
    io.write_volume(HEART.outlines[0][0], tmp_path / "ed.nrrd")
    roles = {"labels": tmp_path / "ed.nrrd", "cavity": HEART.roles.cavity}
    assert command("sequence", cine_file, "-o", tmp_path / "a", *options(**roles)) == 0
    found = attgan.register_cine(nibabel.load(cine_file), **roles)
    found.save(tmp_path / "b")
    first, second = ({p.relative_to(tmp_path / n): data for p, data in contents(tmp_path / n).items()} for n in "ab")
    assert first == second
    assert found.report["heart"] == json.loads((tmp_path / "a/report.json").read_text())["heart"]
    carried = attgan.apply(found.transforms[2], tmp_path / "ed.nrrd")
    assert_array_equal(carried.array, attgan.apply(tmp_path / "a/transforms/002.nrrd", tmp_path / "ed.nrrd").array)


def test_a_cine_comes_back_in_the_form_that_went_in(cine_file):
    expected = attgan.register_cine(cine_file).corrected
    assert_array_equal(expected.times, 40 * np.arange(len(expected)))
    assert_array_equal(attgan.register_cine(HEART.cine).corrected.times, HEART.cine.times)
    for library in ("SimpleITK", "nibabel", "ants"):
        cine = load(library, cine_file)
        corrected = attgan.register_cine(cine).corrected
        assert place(corrected) == place(cine)
        rounding = 0.5 if library == "ants" else 0  # It reads integers as floats, which then stay unrounded.
        assert_allclose(voxels(corrected), expected.frames, atol=rounding + 0.01)
    frames = nibabel.four_to_three(nibabel.load(cine_file))
    corrected = attgan.register_cine(frames).corrected
    assert list(map(place, corrected)) == list(map(place, frames))
    assert_allclose(list(map(voxels, corrected)), expected.frames, atol=0.01)
