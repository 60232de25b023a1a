"""The demo, and what the commands refuse."""

import re
import subprocess
import sys

import numpy as np
import pytest
import SimpleITK as sitk
import torch
from PIL import Image

from attgan import io
from attgan.cli.main import main
from attgan.geometry import Volume
from attgan.methods import weights
from engine.scenes import bend, make_grid, move, picture, probes, read_report, read_transform, register_files

RESULTS = {"affine.tfm", "report.json"} | {
    f"{name}.nrrd" for name in ("transform", "inverse", "warped", "jacobian", "likely_error")
}


def test_the_demo_recovers_its_deformation_and_writes_everything(tmp_path, capsys):
    assert main(["demo", "-o", str(tmp_path)]) == 0
    printed = capsys.readouterr()
    before, after = map(float, re.search(r"known deformation: (\S+) mm before, (\S+) mm after", printed.out).groups())
    assert before > 8
    assert after < 0.8
    assert "Refining" in printed.err
    assert f"Look at {tmp_path / 'picture.png'}\n" in printed.out
    extras = {"labels.nrrd", "points.mrk.json", "fixed.nrrd", "moving.nrrd", "picture.png", "brains"}
    assert {path.name for path in tmp_path.iterdir()} == RESULTS | extras
    assert np.asarray(Image.open(tmp_path / "picture.png")).std() > 50
    report = read_report(tmp_path)
    assert (report["format_version"], report["quality"]["folded_cells"], report["warnings"]) == (1, 0, [])
    real = tmp_path / "brains"
    assert (read_report(real)["verdict"]["level"], "CC BY-SA" in (real / "LICENSE.md").read_text()) == ("good", True)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    io.write_volume(picture(make_grid(np.eye(3), (3, 3, 3)))[0], tmp_path / "a.nrrd")
    return tmp_path


def test_results_are_replaced_only_on_request(folder):
    command = ["register", "a.nrrd", "a.nrrd", "-o", "Pintér 数据/a b", "--method"]
    assert main([*command, "rigid"]) == 0
    assert main([*command, "affine"]) == 2
    assert read_report(folder / command[4])["settings"]["method"] == "rigid"
    assert main([*command, "affine", "--overwrite"]) == 0
    assert read_report(folder / command[4])["settings"]["method"] == "affine"
    assert {path.name for path in (folder / command[4]).iterdir()} == RESULTS


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--moving-labels missing.nrrd", "missing.nrrd"),
        ("--model missing.safetensors", "missing.safetensors: there is no such model file"),
        ("--model a.nrrd", "a.nrrd: this is not a whole model file"),
        ("--model pickled.pt", "pickled.pt: this is not a whole model file"),
        ("--model cut.safetensors", "cut.safetensors: this is not a whole model file"),
        ("--model future.safetensors", "needs a newer attgan"),
        ("--device cuda", "finds no CUDA GPU"),
        ("--method refine --no-refine", "leaves only the affine"),
        ("--method affine --model a.nrrd", "uses none"),
        ("--field-sigma 99", "field_sigma must be from"),
        ("--field-sigma nan", "field_sigma must be from"),
        ("--fixed-points one.csv", "none were given"),
        ("--fixed-points one.csv --moving-points two.csv", "1 fixed and 2 moving"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(folder, capsys, monkeypatch, options, message):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    torch.save({"weights": torch.zeros(3)}, "pickled.pt")
    (folder / "cut.safetensors").write_bytes(weights.SHIPPED_MODEL.read_bytes()[:-1000])
    future = {"format_version": weights.MODEL_FORMAT + 1}
    weights.write_tensors(folder / "future.safetensors", {"weights": torch.zeros(3)}, future)
    (folder / "one.csv").write_text("label,l,p,s\na,1,2,3\n")
    (folder / "two.csv").write_text("label,l,p,s\na,1,2,3\nb,4,5,6\n")
    assert main(["register", "a.nrrd", "a.nrrd", "-o", "out", *options.split()]) == 2
    printed = capsys.readouterr().err
    assert message in printed
    assert printed.count("\n") == 1
    assert not (folder / "out").exists()


@pytest.mark.parametrize(
    ("code", "heavy"),
    [
        (
            "import attgan.worker.protocol, attgan.transforms.fold_repair, attgan.images.metrics",
            "torch numba SimpleITK nibabel",
        ),
        ("import attgan.cli.main", "torch numba SimpleITK"),
        ("import attgan.pipeline, attgan.training.loop, attgan.worker.server", "SimpleITK nibabel"),
    ],
)
def test_layers_import_only_what_they_need(code, heavy):
    command = [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"]
    loaded = subprocess.check_output(command, cwd=weights.SHIPPED_MODEL.parents[2], text=True).split()
    assert not set(heavy.split()) & set(loaded)


def test_a_start_masks_and_a_report_reach_the_run_and_a_notice_leaves_the_verdict_good(tmp_path):
    grid, turn = make_grid(np.eye(3), (1, 1, 4), (60, 60, 40)), np.diag([-1.0, -1, 1])
    sitk.WriteTransform(sitk.AffineTransform(turn.ravel(), (0, 0, 0)), str(tmp_path / "start.tfm"))
    moving, lesion = picture(grid, lambda points: points @ turn)[0], np.linalg.norm(grid.points() - 5, axis=-1) < 6
    moving.array[lesion] = 9000
    io.write_volume(Volume(lesion, grid), tmp_path / "lesion.nrrd")
    options = ("--initial", tmp_path / "start.tfm", "--moving-ignore", tmp_path / "lesion.nrrd", "--report")
    out = register_files(tmp_path, picture(grid, bend)[0], moving, *options)
    found = move(read_transform(out / "transform.nrrd"), probes())
    assert np.linalg.norm(found - bend(probes()) @ turn, axis=1).mean() < 0.6
    report, page = read_report(out), (out / "report.html").read_text()
    assert report["warnings"] == report["notices"] != []
    assert ("No problem found" in page, "generator was skipped" in page, str(tmp_path) in page) == (True, True, False)
