"""The vote of atlases, and `attgan fuse`."""

import csv
import json

import numpy as np
import pytest
import SimpleITK as sitk
from numpy.testing import assert_array_equal

import attgan
from attgan import io
from attgan.geometry import Volume
from attgan.images.metrics import dice_by_label, label_volumes, mean_dice
from attgan.images.voting import weighted_vote
from engine.commands import attgan as command
from engine.commands import refused
from engine.scenes import make_grid, picture

GRID = make_grid(np.eye(3), (2, 2, 2), width=56)


def ball(radius, grid=GRID):
    """A dark one in bright tissue, as a ventricle is, with its labels."""
    inside = np.linalg.norm(grid.points(), axis=-1) < radius
    noise = np.random.default_rng(round(10 * radius)).normal(0, 0.02, grid.shape)
    return (np.where(inside, 0.2, 0.8) + noise).astype(np.float32), np.where(inside, 2035, 3).astype(np.int16)


@pytest.mark.parametrize("contrast", [lambda image: image, lambda image: 1 - image], ids=["same", "inverted"])
@pytest.mark.parametrize("grid", [GRID, make_grid(np.eye(3), (2, 2, 2), (56, 56, 2))], ids=["3D", "2D"])
def test_volumes_follow_the_scan_where_every_atlas_is_too_large(contrast, grid):
    image, true = ball(12, grid)
    images, label_maps = zip(*(ball(radius, grid) for radius in (13, 13.5, 14)), strict=True)
    labels, agreement = weighted_vote(Volume(contrast(image), grid), images, label_maps)
    majority, fused, wanted = (label_volumes(Volume(it, grid))[2035] for it in (label_maps[1], labels, true))
    assert majority > 1.2 * wanted
    assert fused == pytest.approx(wanted, rel=0.03)
    assert_array_equal(agreement, np.mean([it == labels for it in label_maps], 0, np.float32))


def test_an_atlas_has_no_vote_beyond_its_scan():
    image, true = ball(12)
    cut = np.where(GRID.points()[..., 0] > 0, np.nan, image)
    labels, agreement = weighted_vote(Volume(image, GRID), [image, cut, cut], [true, *[true * np.isfinite(cut)] * 2])
    assert_array_equal(labels, true)
    assert agreement.min() == 1


@pytest.fixture
def atlases(tmp_path):
    """Their arguments. Each lacks its labels in another slab."""
    io.write_volume(picture(GRID)[0], tmp_path / "target.nrrd")
    arguments = []
    for number, shift in enumerate((-2, 2, 4)):
        image, labels = picture(GRID, lambda points, shift=shift: points - shift)
        labels.array[np.abs(GRID.points()[..., 1] - shift - 10 * (number - 1)) < 5] = 0
        arguments += ["--atlas", tmp_path / f"{number}.nrrd", tmp_path / f"{number}_labels.nrrd"]
        io.write_volume(image, arguments[-2])
        io.write_volume(labels, arguments[-1])
    return arguments


def test_the_command_outvotes_each_atlass_errors_and_python_gives_the_same(atlases, tmp_path):
    out = tmp_path / "out"
    assert command("fuse", tmp_path / "target.nrrd", *atlases, "-o", out, "--method", "rigid") == 0
    labels = io.read_labels(out / "labels.nrrd")
    report = json.loads((out / "fusion.json").read_text())
    dice = mean_dice(dice_by_label(picture(GRID)[1].array, labels.array).values())
    assert dice > 0.95 > max(atlas["dice"] for atlas in report["atlases"])
    rows = csv.DictReader((out / "volumes.csv").read_text("utf-8-sig").splitlines())
    assert {int(it["Label"]): float(it["Volume (mL)"]) for it in rows} == pytest.approx(label_volumes(labels))
    assert str(tmp_path) not in json.dumps(report)

    pairs = list(zip(atlases[1::3], atlases[2::3], strict=True))[::-1]
    fused = attgan.fuse(sitk.ReadImage(tmp_path / "target.nrrd"), pairs, method="rigid")
    assert_array_equal(sitk.GetArrayFromImage(fused.labels), labels.array)


def test_what_cannot_be_fused_is_refused_before_any_registration(atlases, tmp_path, capfd, monkeypatch):
    monkeypatch.setattr("attgan.fusion._carry", None)

    def refusal(*arguments):
        return refused(capfd, tmp_path, "fuse", tmp_path / "target.nrrd", *arguments, "-o", tmp_path / "out")

    assert "at least two" in refusal(*atlases[:3])
    assert "no such file" in refusal(*atlases[:-1], tmp_path / "missing.nrrd")
    io.write_volume(Volume(np.zeros(GRID.shape, np.uint8), GRID), tmp_path / "empty.nrrd")
    assert "atlas 3 are empty" in refusal(*atlases[:-1], tmp_path / "empty.nrrd")
    io.write_volume(Volume(np.rint(900 * ball(9)[0]).astype(np.int16), GRID), tmp_path / "scan.nrrd")
    assert "image first" in refusal(*atlases[:-2], atlases[-1], tmp_path / "scan.nrrd")
