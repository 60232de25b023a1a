"""`attgan evaluate`, on small generated pairs."""

import csv
import json

import numpy as np
import pytest

from attgan import io
from attgan.evaluation import pair
from attgan.geometry import Volume
from attgan.training import checkpoint
from engine.commands import attgan, refused
from engine.scenes import bend, make_grid, picture
from engine.trainees import make_gan

GRID = make_grid(np.diag([-1, 1, 1]), (2, 2, 2), width=52)
HEADER, ROW = "id,fixed,moving,fixed_labels,moving_labels\n", "=1+1,bent.nrrd,plain.nrrd,bent_l.nrrd,plain_l.nrrd\n"


@pytest.fixture
def table(tmp_path):
    for name, (image, labels) in {"bent": picture(GRID, bend), "plain": picture(GRID)}.items():
        io.write_volume(image, tmp_path / f"{name}.nrrd")
        io.write_volume(labels, tmp_path / f"{name}_l.nrrd")
    io.write_volume(Volume(np.zeros(GRID.shape, np.uint8), GRID), tmp_path / "blank.nrrd")
    (tmp_path / "pairs.csv").write_text(HEADER + ROW)
    return tmp_path / "pairs.csv"


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8-sig").splitlines()))


def test_pairs_are_tabled_one_by_one_and_as_mean_and_sd(table, capfd):
    out, names = table.parent / "out", table.parent / "names.csv"
    table.write_text(HEADER + ROW + "self,plain.nrrd,plain.nrrd,plain_l.nrrd,plain_l.nrrd\n")
    names.write_text("label,name\n2,@white\n")
    assert attgan("evaluate", table, "-o", out, "--method", "rigid", "--label-names", names) == 0
    printed = capfd.readouterr().out
    first, second = (io.read_labels(table.parent / f"{name}_l.nrrd").array for name in ("bent", "plain"))
    dice = {n: 2 * np.sum((first == n) & (second == n)) / np.sum([first == n, second == n]) for n in (1, 2, 3, 4)}
    mean = np.mean(list(dice.values()))
    by_pair = {(row["Pair"], row["Stage"]): float(row["Dice"]) for row in rows(out / "by_pair.csv")}
    assert by_pair["'=1+1", "Unregistered"] == pytest.approx(mean, abs=1e-5)
    assert by_pair["'=1+1", "Registered"] > mean + 0.2
    assert by_pair["self", "Registered"] == 1
    spread = [(1 + mean) / 2, (1 - mean) / 2**0.5]
    means = {row["Figure"]: row for row in rows(out / "means.csv")}["Dice"]
    assert [float(means[f"Unregistered, {part}"]) for part in ("mean", "SD")] == pytest.approx(spread, abs=1e-5)
    assert "{:.3f} ({:.3f})".format(*spread) in printed
    white = {row["Structure"]: row for row in rows(out / "dice_by_structure.csv")}["'@white"]
    assert float(white["Unregistered, mean"]) == pytest.approx((1 + dice[2]) / 2, abs=1e-5)
    text = (out / "evaluation.json").read_text()
    assert str(table.parent) not in text
    report = json.loads(text)
    assert (report["format_version"], report["pairs"]["self"]["run"]["settings"]["method"]) == (1, "rigid")
    assert sorted(report["files"]) == sorted(path.name for path in out.iterdir())
    assert "dice_by_structure.png" in report["files"]
    assert "already holds results" in refused(capfd, table.parent, "evaluate", table, "-o", out)

    registration = ["register", *[table.parent / "plain.nrrd"] * 2, "-o", out, "--overwrite"]
    assert "holds the results of an evaluation" in refused(capfd, table.parent, *registration)

    table.write_text("fixed,moving\nplain.nrrd,plain.nrrd\n")
    assert attgan("evaluate", table, "-o", out, "--method", "rigid", "--overwrite") == 0
    assert sorted(path.name for path in out.iterdir()) == ["by_pair.csv", "evaluation.json", "means.csv"]


def test_a_model_is_scored_by_itself_unless_the_refinement_is_asked_for(table):
    checkpoint.save_model(untrained := table.parent / "untrained.safetensors", make_gan(), checkpoint.History(), {})

    def gain(*options):
        out = table.parent / "out"
        assert attgan("evaluate", table, "-o", out, "--overwrite", *options) == 0
        figures = json.loads((out / "evaluation.json").read_text())["pairs"]["=1+1"]
        return figures["registered"]["dice"] - figures["linear"]["dice"]

    assert gain("--model", untrained) == 0
    assert gain() > 0.01
    assert gain("--model", untrained, "--refine") > 0


def test_a_simulated_deformation_is_recovered(table):
    out = table.parent / "out"
    assert attgan("evaluate", table, "-o", out, "--method", "refine", "--simulate", "--smoothing", 3) == 0
    report = json.loads((out / "evaluation.json").read_text())
    known, linear, found = (report["pairs"]["=1+1"][stage] for stage in ("unregistered", "linear", "registered"))
    assert report["simulation"] == {"smoothing_mm": 3}
    # A truth that ran the wrong way would leave twice the known displacement.
    assert found["field_error_mm"] < min(0.5 * known["field_error_mm"], linear["field_error_mm"])
    assert found["nmse"] < known["nmse"]


def test_an_image_paired_with_itself_simulates_no_deformation_and_says_so(table, capfd):
    table.write_text("fixed,moving\nplain.nrrd,plain.nrrd\n")
    assert attgan("evaluate", table, "-o", out := table.parent / "out", "--method", "rigid", "--simulate") == 0
    assert "the simulated deformation is zero" in capfd.readouterr().err
    assert json.loads((out / "evaluation.json").read_text())["pairs"]["1"]["unregistered"]["field_error_mm"] == 0


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        ("b,bent.nrrd,gone.nrrd", [], "line 3: "),
        ("b,bent.nrrd,blank.nrrd", [], "blank.nrrd is blank"),
        ("b,bent.nrrd,plain.nrrd,,plain_l.nrrd", [], "line 3: the moving labels need fixed labels"),
        ("b,bent.nrrd,plain.nrrd,blank.nrrd,plain_l.nrrd", [], "share no structure"),
        ("", ["--smoothing", 5], "needs --simulate"),
        ("", ["--simulate", "--smoothing", "nan"], "smoothing must be from 0 to 100 mm"),
    ],
)
def test_bad_input_is_refused_before_any_registration(table, capfd, monkeypatch, row, options, message):
    monkeypatch.setattr(pair, "register", lambda *arguments: pytest.fail("a pair was registered"))
    table.write_text(HEADER + ROW + row)
    assert message in refused(capfd, table.parent, "evaluate", table, "-o", table.parent / "out", *options)
