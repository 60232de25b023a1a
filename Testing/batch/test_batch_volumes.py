"""Volumes and log Jacobians, against subjects that are scaled by known factors."""

import json
import shutil

import numpy as np
import pytest
import SimpleITK as sitk

from attgan import io
from attgan.images.resample import same_grid
from batch.cohorts import GRID, QUICK, rows, save_subject
from engine.commands import attgan, refused
from engine.scenes import ORIENTATIONS, make_grid

pytestmark = pytest.mark.usefixtures("registered")
SCALES = {"large": 1.15, "small": 0.88}
ATLAS_GRID = make_grid(np.diag([-1, 1, 1]), (1.25, 1.25, 1.25), width=50)


@pytest.fixture
def atlas(tmp_path):
    """Its labels. Each subject has a grid of its own."""
    (tmp_path / "scans").mkdir()
    grids = make_grid(ORIENTATIONS["oblique"][0], (1.5, 1.5, 2), 62), make_grid(np.eye(3)[:, [2, 1, 0]], (1.5,) * 3, 50)
    for (name, scale), grid in zip(SCALES.items(), grids, strict=True):
        save_subject(tmp_path / f"scans/{name}.nii.gz", scale, grid, shift=1)
    return save_subject(tmp_path / "atlas.nrrd", grid=ATLAS_GRID, labels=tmp_path / "labels.nrrd").array


def check_sizes(out, atlas):
    volumes, summary = rows(out / "volumes.csv"), rows(out / "summary.csv")
    assert list(volumes) == list(SCALES)
    for name, scale in SCALES.items():
        for label in (1, 2):
            truth = np.sum(atlas == label) * 1.25**3 / 1000 * scale**3
            assert float(volumes[name][f"Label {label} (mL)"]) == pytest.approx(truth, rel=0.05)
        assert float(summary[name]["Volume ratio"]) == pytest.approx(scale**3, rel=0.05)
        logs = io.read_volume(out / name / "log_jacobian.nrrd")
        assert same_grid(logs.grid, ATLAS_GRID)
        assert logs.array[atlas > 0].mean() == pytest.approx(3 * np.log(scale), abs=0.04)


def test_an_atlas_against_a_folder_gives_the_subjects_sizes(tmp_path, atlas, capfd):
    options = ["--atlas", tmp_path / "atlas.nrrd", "--atlas-labels", tmp_path / "labels.nrrd", "--log-jacobians"]
    assert attgan("batch", tmp_path / "scans", "-o", tmp_path / "out", *options, "--preset", "fast") == 0
    check_sizes(tmp_path / "out", atlas)
    meaning = json.loads((tmp_path / "out/batch.json").read_text())["log_jacobians"]["meaning"]
    assert "Above 0, the subject is larger" in meaning
    assert meaning in capfd.readouterr().out


def test_a_fixed_atlas_gives_the_same_sizes(tmp_path, atlas):
    lines = [f"{name},atlas.nrrd,scans/{name}.nii.gz,labels.nrrd\n" for name in SCALES]
    (table := tmp_path / "pairs.csv").write_text("".join(["id,fixed,moving,fixed_labels\n", *lines]))
    assert attgan("batch", table, "-o", tmp_path / "out", "--log-jacobians", "--method", "affine") == 0
    check_sizes(tmp_path / "out", atlas)
    assert rows(tmp_path / "out/volumes.csv")["large"]["Measured"] == "fixed labels carried to the moving image"


def test_subjects_that_bring_their_labels_to_a_template_keep_their_own_volumes(study):
    maps = {name: save_subject(study / f"{name}.nii", s, labels=study / f"{name}_l.nii") for name, s in SCALES.items()}
    lines = [f"{name},atlas.nrrd,{name}.nii,{name}_l.nii\n" for name in SCALES]
    (study / "pairs.csv").write_text("".join(["id,fixed,moving,moving_labels\n", *lines]))
    assert attgan("batch", study / "pairs.csv", "-o", study / "out", "--method", "affine") == 0
    for name, row in rows(study / "out/volumes.csv").items():
        assert float(row["Label 2 (mL)"]) == pytest.approx(np.sum(maps[name].array == 2) * 0.008)
        assert row["Measured"] == "moving labels as given"
    for name, row in rows(study / "out/summary.csv").items():
        quality = json.loads((study / "out" / name / "report.json").read_text())["quality"]
        shown = [float(row[heading]) for heading in ("Match", "Volume ratio", "SD of log Jacobian")]
        keys = ("local_correlation_after", "moving_to_fixed_volume", "jacobian_sd_log")
        assert shown == pytest.approx([quality[key] for key in keys], rel=1e-5, abs=1e-9)


def test_a_structure_that_the_scan_cuts_off_has_no_volume(study):
    save_subject(study / "a.nrrd", grid=GRID.part(np.array([0, 0, 0]), np.array([19, 28, 28])))
    assert attgan("batch", study / "pairs.csv", "-o", study / "out", *QUICK) == 0
    volumes = rows(study / "out/volumes.csv")
    assert (volumes["a"]["Label 1 (mL)"], volumes["a"]["Status"]) == ("", "warning")
    assert float(volumes["a"]["Label 4 (mL)"]) > 0
    assert float(volumes["b"]["Label 1 (mL)"]) > 0
    assert "beyond the subject's image" in rows(study / "out/summary.csv")["a"]["Reason"]


def test_structures_are_named_by_their_segments_or_by_a_table(study, registered):
    image = sitk.ReadImage(str(study / "labels.nrrd"))
    for number, name in enumerate(["=Cortex", "Twin", "Twin"]):
        for key, text in {"ID": f"s{number}", "Name": name, "Layer": "0", "LabelValue": str(number + 1)}.items():
            image.SetMetaData(f"Segment{number}_{key}", text)
    sitk.WriteImage(image, str(study / "atlas.seg.nrrd"))
    (study / "pairs.csv").write_text("id,fixed\na,a.nrrd\n")
    (study / "names.csv").write_text("label,name\n4,Nuclei\n")
    command = ["batch", study / "pairs.csv", "-o", study / "out", *QUICK, "--atlas", study / "atlas.nrrd"]
    command += ["--atlas-labels", study / "atlas.seg.nrrd"]
    for options, last in (([], "Label 4"), (["--label-names", study / "names.csv"], "Nuclei")):
        assert attgan(*command, *options) == 0
        names = ["'=Cortex", "Twin, label 2", "Twin, label 3", last]
        assert list(rows(study / "out/volumes.csv")["a"])[3:] == [f"{name} (mL)" for name in names]
    assert registered == ["a"]


def test_log_jacobians_need_an_image_that_all_pairs_share(study, capfd):
    shutil.copy(study / "atlas.nrrd", study / "other.nrrd")
    (study / "pairs.csv").write_text("fixed,moving\na.nrrd,atlas.nrrd\nb.nrrd,other.nrrd\n")
    arguments = ["batch", study / "pairs.csv", "-o", study / "out", "--log-jacobians"]
    assert "needs an atlas" in refused(capfd, study, *arguments)


def test_segments_that_overlap_each_keep_their_whole_volume_and_name(tmp_path, shared_data, registered):
    folder, volumes = shared_data / "formats/nrrd", []
    (tmp_path / "pairs.csv").write_text(f"id,fixed\na,{folder / 'CTChest4.nrrd'}\n")
    for name in ("Segmentation", "SegmentationOverlapping"):
        atlas = ["--atlas", folder / "CTChest4.nrrd", "--atlas-labels", folder / f"{name}.seg.nrrd"]
        assert attgan("batch", tmp_path / "pairs.csv", "-o", tmp_path / name, "--method", "rigid", *atlas) == 0
        volumes.append(rows(tmp_path / name / "volumes.csv")["a"])
    assert float(volumes[1].pop("overlapping sphere (mL)")) > 100
    assert volumes[1] == volumes[0]


def test_each_report_has_the_tolerances_and_volume_changes_of_fixed_labels_alone(study, registered):
    (study / "pairs.csv").write_text("id,fixed,moving,fixed_labels\none,atlas.nrrd,a.nrrd,labels.nrrd\n")
    command = ["batch", study / "pairs.csv", "-o", study / "out", "--method", "rigid", "--report"]
    for limit, status in (
        (0.5, "ok"),
        (0.5, "ok"),
        (1, "warning"),
    ):  # A rigid map's Jacobian is 1, which is not above 1.
        assert attgan(*command, "--tolerance-jacobian-min", limit) == 0
        row = rows(study / "out/summary.csv")["one"]
        assert (row["Status"], "Tolerances are not met" in row["Reason"]) == (status, status == "warning")
    assert registered == ["atlas", "atlas"]
    assert (study / "out/one/volume_change.csv").read_text("utf-8").splitlines()[-1].endswith("same size,")
