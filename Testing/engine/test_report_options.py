"""Tolerances, reviewer, identifiers and one label map, on the command line."""

import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk

from attgan import io
from attgan.geometry import Volume
from attgan.io.images.stacks import Stack
from attgan.phantom import make_pair
from engine.commands import attgan, refused
from files.dicom_samples import save_volume
from files.transform_samples import saved

REGISTER = "register Secret_ct.nrrd Secret_cbct.nrrd -o out --method rigid --initial Secret.tfm"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The moving image is the fixed one, 1.1 times as wide."""
    monkeypatch.chdir(tmp_path)
    fixed = make_pair(32).inputs.fixed
    wider = type(fixed.grid)(fixed.grid.shape, np.diag([1.1, 1.1, 1.1, 1]) @ fixed.grid.index_to_world)
    labels = np.zeros(fixed.grid.shape, np.uint8)
    labels[12:20, 12:20, 12:20] = 7
    io.write_volume(fixed, "Secret_ct.nrrd")
    io.write_volume(Volume(fixed.array, wider), "Secret_cbct.nrrd")
    io.write_volume(Volume(labels, fixed.grid), "Secret_labels.nrrd")
    saved(sitk.ScaleTransform(3, (1.1, 1.1, 1.1)), "Secret.tfm")
    return tmp_path


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["Structure"]: row for row in csv.DictReader(file)}


def leaks(folder):
    return {path.name for path in folder.iterdir() if b"secret" in path.read_bytes().lower()}


def test_fixed_labels_alone_give_volume_changes_and_no_file_is_named(folder, capsys):
    options = "--fixed-labels Secret_labels.nrrd --report --tolerance-jacobian-max 1.3 --reviewer R --comment C"
    assert attgan(*REGISTER.split(), *options.split()) == 0
    changes = rows(folder / "out/volume_change.csv")
    assert list(changes) == ["Label 7", "All structures"]
    for row in changes.values():
        assert float(row["Volume change (%)"]) == pytest.approx(33.1, abs=0.01)
        assert float(row["Volume change (mL)"]) == pytest.approx(0.331 * float(row["Fixed labels (mL)"]), rel=1e-3)
    assert rows(folder / "out/pass_fail.csv")["Label 7"]["Fails on"] == "Jacobian mean; Jacobian max"
    figures = json.loads((folder / "out/report.json").read_text())["inspection"]
    assert (figures["reviewer"], figures["comment"], figures["fixed_name"]) == ("R", "C", "the fixed image")
    assert "Pass or fail: 1 of 1 structure fails. The whole image fails." in capsys.readouterr().out
    assert leaks(folder / "out") == set()

    assert attgan(*REGISTER.split(), "--fixed-labels", "Secret_labels.nrrd", "--overwrite") == 0
    assert "add --report" in capsys.readouterr().out
    assert not list((folder / "out").glob("*.csv"))


def test_overlapping_fixed_segments_keep_their_names(folder):
    labels = sitk.ReadImage("Secret_labels.nrrd")
    layers = sitk.Compose(labels, labels)
    for layer, name in enumerate(("organ", "its copy")):
        for key, value in {"ID": name, "Name": name, "Layer": layer, "LabelValue": 7}.items():
            layers.SetMetaData(f"Segment{layer}_{key}", str(value))
    sitk.WriteImage(layers, "both.seg.nrrd")
    assert attgan(*REGISTER.split(), "--fixed-labels", "both.seg.nrrd", "--report") == 0
    sizes = {name: row["Fixed labels (mL)"] for name, row in rows(folder / "out/volume_change.csv").items()}
    assert sizes == dict.fromkeys(("organ", "its copy", "All structures"), sizes["organ"])


def test_a_dicom_patient_is_named_only_on_request(folder, capsys):
    save_volume(folder / "Secret folder")
    command = "inspect", "Secret.tfm", "--fixed", "Secret folder", "--moving", "Secret_cbct.nrrd"
    assert attgan(*command, "-o", "plain") == 0
    assert (leaks(folder / "plain"), "Secret" in capsys.readouterr().out) == (set(), False)
    assert attgan(*command, "-o", "named", "--identifiers") == 0
    assert leaks(folder / "named") == {"report.html", "summary.csv", "inspection.json"}
    figures = json.loads((folder / "named/inspection.json").read_text())
    keys = "name", "moving_name", "fixed_patient_name", "fixed_patient_id", "moving_patient_id"
    assert [figures[key] for key in keys] == ["Secret.tfm", "Secret_cbct.nrrd", "Secret^Name", "SECRET-ID", None]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        (f"{REGISTER} --report --tolerance-dice 80", "the tolerance dice must be from 0 to 1"),
        (f"{REGISTER} --tolerance-dice 0.8", "give --report too"),
        (f"{REGISTER} --reviewer R", "give --report too"),
        ("inspect Secret.tfm --tolerance-surface-95 nan", "the tolerance surface_95 must be from"),
    ],
)
def test_bad_input(folder, capfd, line, cause):
    assert cause in refused(capfd, folder, *line.split())


@pytest.mark.parametrize("report", [[], ["--report"]])
def test_the_runs_own_dice_pairs_segments_by_name(folder, report):
    boxes = {"PTV": np.s_[8:14, 10:20, 10:20], "Cord": np.s_[16:22, 10:20, 10:20], "Node": np.s_[23:25, 10:20, 10:20]}
    for side, scan, order in (("fixed", "ct", ["Node", "Cord", "PTV"]), ("moving", "cbct", ["Cord", "PTV"])):
        grid = io.read_volume(f"Secret_{scan}.nrrd").grid
        frames, notes = np.zeros((1, *grid.shape), np.uint8), {}
        for place, name in enumerate(order):
            frames[0][boxes[name]] = place + 1
            keys = {"ID": f"Segment_{place}", "Name": name, "Layer": "0", "LabelValue": str(place + 1)}
            notes |= {f"Segment{place}_{key}": text for key, text in keys.items()}
        io.write_stack(Stack(frames, grid, notes=notes), folder / f"{side}.seg.nrrd")
    labels = "--fixed-labels", "fixed.seg.nrrd", "--moving-labels", "moving.seg.nrrd"
    assert attgan(*REGISTER.split(), *labels, *report) == 0
    found = json.loads((folder / "out/report.json").read_text())
    assert found["quality"]["dice_by_label"] == {"1": 1, "2": 1, "3": 0}
    assert found["quality"]["label_names"] == {"1": "Cord", "2": "PTV", "3": "Node"}
    assert found["quality"]["dice"] == found.get("inspection", found["quality"])["dice"] == 2 / 3
