"""`attgan inspect` on transforms whose figures are known by construction."""

import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_allclose

from attgan import io
from attgan.errors import InputError
from attgan.geometry import Grid
from engine.commands import FOLD, FOLDED_GRID, array_of, attgan, folded_field, refused
from files.registration import registration
from files.samples import IJK_TO_RAS, LPS, voxels
from files.transform_samples import SHAPE, image_on, saved, smooth_field


@pytest.fixture
def figures(capsys):
    def inspect(*arguments):
        capsys.readouterr()
        assert attgan("inspect", *arguments, "--json") == 0
        return json.loads(capsys.readouterr().out)

    return inspect


@pytest.fixture
def folder(tmp_path, monkeypatch):
    folder = tmp_path / "Pintér 数据" / "a b"
    folder.mkdir(parents=True)
    monkeypatch.chdir(folder)
    folded_field("folded.nrrd")
    saved(smooth_field(), "smooth.nii.gz")
    saved(image_on(voxels(SHAPE)), "image.nrrd")
    saved(sitk.ScaleTransform(3, (1.1, 1.1, 1.1)), "scale.tfm")
    return folder


@pytest.mark.parametrize("orientation", ["oblique", "left-handed"])
def test_scaling_by_a_tenth_as_a_field_a_matrix_and_a_chain(folder, figures, orientation):
    matrix = IJK_TO_RAS[orientation]
    saved(image_on(0.1 * Grid.from_ijk(SHAPE, matrix).points() * LPS, matrix), "field.nii.gz")
    for line, jacobian in {
        "field.nii.gz": 1.331,
        "scale.tfm": 1.331,
        "scale.tfm --reference image.nrrd": 1.331,
        "field.nii.gz scale.tfm": 1.331**2,
        "field.nii.gz scale.tfm --invert 2": 1,
        "field.nii.gz --invert 1": 1 / 1.331,
    }.items():
        found = figures(*line.split())
        assert found["folded_cells"] == 0
        assert_allclose([found["jacobian_min"], found["jacobian_max"]], jacobian, atol=2e-3, err_msg=line)


def test_the_verdict_comes_first_and_a_bad_one_is_no_failure(folder, capsys):
    assert attgan("inspect", "folded.nrrd") == 0
    lines = capsys.readouterr().out.splitlines()
    assert lines[0] == "Verdict: Do not use this result as it is"
    assert "folds" in lines[1]
    assert any(line.startswith("Folded cells") for line in lines)


def test_a_planted_fold_is_found_in_whichever_direction_it_is_used(folder, figures):
    found = figures("folded.nrrd")
    assert found["fold_cluster_count"] == 1
    assert_allclose(found["fold_clusters"][0]["position"], FOLD, atol=2)
    assert figures("folded.nrrd", "--invert", 1)["inverse_folded_cells"] == found["folded_cells"] > 0
    assert figures("smooth.nii.gz", "--inverse", "folded.nrrd")["inverse_folded_cells"] == found["folded_cells"]


@pytest.mark.parametrize("name", ["mended.nrrd", "mended.nii.gz", "mended.h5"])
def test_the_repaired_copy_has_no_folds_and_says_how_far_it_moved(folder, figures, name):
    repair = figures("folded.nrrd", "--repair", name)["repair"]
    assert figures(name)["folded_cells"] == repair["folded_cells_after"] == 0
    points = FOLDED_GRID.points()
    moves = np.linalg.norm(io.read_transform(name)(points) - io.read_transform("folded.nrrd")(points), axis=-1)
    assert moves.max() == pytest.approx(repair["max_move_mm"], abs=1e-3)
    assert np.median(moves) < 1e-4


def test_labels_and_points_are_scored(folder, figures):
    labels = np.zeros((8, 8, 16), np.int16)
    labels[2:6, 2:6, 4:8] = 2035
    saved(image_on(labels, IJK_TO_RAS["LPS"]), "f.nrrd")
    saved(image_on(np.roll(labels, 2, 2), IJK_TO_RAS["LPS"]), "m.nii")
    saved(sitk.TranslationTransform(3, (2, 0, 0)), "shift.tfm")
    (folder / "f.csv").write_text("label,l,p,s\n=1+1,0,0,0\n")
    (folder / "m.csv").write_text("label,l,p,s\n=1+1,2,0,0\n")
    options = "--fixed-labels f.nrrd --moving-labels m.nii --fixed-points f.csv --moving-points m.csv -o out"
    found = figures("shift.tfm", *options.split())
    assert (found["dice_before"], found["dice"]) == (0.5, 1)
    assert (found["landmark_error_before_mm"], found["landmark_error_mm"]) == (2, 0)
    with (folder / "out" / "landmarks.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[1][0] == "'=1+1"


def test_overlapping_segments_are_scored_by_name(tmp_path, figures, shared_data):
    plain, layered = (shared_data / f"formats/nrrd/Segmentation{kind}.seg.nrrd" for kind in ("", "Overlapping"))
    identity = saved(sitk.AffineTransform(3), tmp_path / "i.tfm")
    rows = figures(identity, "--fixed-labels", layered, "--moving-labels", plain)["structures"]
    assert {row["name"]: row["dice"] for row in rows}["ribs"] == 1


def test_the_folder_holds_everything_and_no_path(folder, figures):
    images = "--fixed", folder / "image.nrrd", "--moving", folder / "image.nrrd"
    found = figures(folder / "folded.nrrd", *images, "-o", "out")
    stored = json.loads((folder / "out" / "inspection.json").read_text())
    names = {"report.html", "summary.csv", "folds.csv", "histogram.csv", "jacobian.nrrd", "folds.nrrd"}
    assert set(stored.pop("files")) == {path.name for path in (folder / "out").iterdir()} >= names
    del stored["attgan_checksums"]
    assert stored == found
    assert np.count_nonzero(array_of("out/folds.nrrd")) == found["folded_cells"]
    assert (folder / "out" / "summary.csv").read_bytes().startswith(b"\xef\xbb\xbf")
    for name in ("report.html", "summary.csv", "inspection.json"):
        assert "Pintér" not in (text := (folder / "out" / name).read_text(encoding="utf-8"))
        assert "a b/" not in text
    (folder / "out" / "notes.txt").write_text("mine")
    figures("smooth.nii.gz", "-o", "out", "--overwrite")
    assert not list((folder / "out").glob("folds*"))
    assert (folder / "out" / "notes.txt").exists()


def test_a_results_folder_brings_its_inverse_and_is_never_mixed_with_an_inspection(folder, figures):
    io.write_results("results", *registration())
    found = figures("results", "-o", "looked")
    assert (found["inverse"], found["folded_cells"]) == ("stored", 0)
    with pytest.raises(InputError, match="results of an inspection"):
        io.check_output_folder("looked", True)


def test_a_real_ants_warp_with_undefined_voxels(shared_data, capsys):
    assert attgan("inspect", shared_data / "formats/ants_warp_3d/warp_t22mt1.nii.gz", "--json") == 0
    printed = capsys.readouterr()
    assert "undefined in 276 voxels" in printed.err
    assert json.loads(printed.out)["folded_cells"] == 0


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("results -o results --overwrite", "results of a registration"),
        ("results --repair results/transform.nrrd --overwrite", "one of the inputs"),
        ("folded.nrrd --repair image.nrrd", "this file exists"),
        ("folded.nrrd --repair mended.tfm", "a displacement field to write"),
        ("folded.nrrd -o out --repair out/jacobian.nrrd", "needs this name"),
        ("scale.tfm --repair mended.nrrd", "no folds to repair"),
        ("scale.tfm -o out", "give the fixed image as --reference"),
        ("folded.nrrd --moving image.nrrd", "as --reference"),
        ("folded.nrrd --fixed-points p.csv", "give both"),
        ("image.nrrd -o out", "not a transform"),
        (". -o out", "this folder lacks"),
    ],
)
def test_bad_input(folder, capfd, line, cause):
    io.write_results("results", *registration())
    assert cause in refused(capfd, folder, "inspect", *line.split())
