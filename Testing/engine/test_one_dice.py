"""Every command gives the same Dice, also where one label map lacks a structure."""

import json
from dataclasses import replace

import numpy as np
import pytest

from attgan import io
from engine.commands import attgan
from engine.scenes import make_grid, picture


@pytest.mark.parametrize(("lacking", "dice"), [("moving", 0.75), ("fixed", 1.0)])
def test_the_fixed_structures_count(tmp_path, monkeypatch, lacking, dice):
    monkeypatch.chdir(tmp_path)
    image, labels = picture(make_grid(np.eye(3), (2, 2, 2)))
    four = np.zeros_like(labels.array)
    for label in range(1, 5):
        four[4 * label : 4 * label + 4, 10:20, 10:20] = label
    io.write_volume(image, "image.nrrd")
    for side in ("fixed", "moving"):
        io.write_volume(replace(labels, array=four * (four < 4) if side == lacking else four), f"{side}.nrrd")
    (tmp_path / "pairs.csv").write_text(
        "fixed,moving,fixed_labels,moving_labels\nimage.nrrd,image.nrrd,fixed.nrrd,moving.nrrd"
    )
    (tmp_path / "cases.csv").write_text("id,computed,true\ntable,pair/labels.nrrd,fixed.nrrd")
    maps = ("--fixed-labels", "fixed.nrrd", "--moving-labels", "moving.nrrd")
    assert attgan("register", "image.nrrd", "image.nrrd", "-o", "pair", *maps, "--method", "rigid", "--report") == 0
    assert attgan("evaluate", "pairs.csv", "-o", "evaluation", "--method", "rigid") == 0
    assert attgan("reliability", "pair", "cases.csv", "-o", "reliability") == 0
    report, evaluation, reliability = (
        json.loads((tmp_path / name).read_text())
        for name in ("pair/report.json", "evaluation/evaluation.json", "reliability/reliability.json")
    )
    found = [
        report["quality"]["dice"],
        report["inspection"]["dice"],
        evaluation["summary"]["dice"]["registered"]["mean"],
    ]
    assert found + [case["Mean of structures"] for case in reliability["cases"].values()] == [dice] * 5
    assert any("lack 1 of the 4 fixed structures" in it for it in report["notices"]) == (lacking == "moving")
    assert report["inspection"]["structures"][3]["result"] == "incomplete"
