"""Accuracy on real brains, judged on the saved transforms by the scorer that comes with the scans."""

import json
import runpy

import numpy as np
import pytest

from attgan import io
from attgan.cli.main import main
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.settings import Settings


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("options", "least_dice"),
    [([], 0.66), (["--no-refine"], 0.648), (["--preset", "fast"], 0.63)],
    ids=["default", "no-refine", "fast"],
)
def test_the_five_brain_pairs(shared_data, tmp_path, options, least_dice):
    judge = runpy.run_path(str(shared_data.parent / "score.py"))
    cases, scores = [case for name, case in judge["load_cases"]().items() if name.startswith("brain-")], []
    for case in cases:
        command = ["register", case["fixed"], case["moving"], "-o", str(tmp_path), "--overwrite", "--preset", "brain"]
        assert main([*command, *options]) == 0
        saved = (judge["read_transform"]([tmp_path / name]) for name in ("transform.nrrd", "inverse.nrrd"))
        scores.append(judge["score"](case, *saved))
    assert len(scores) == 5
    assert np.mean([score["dice"] for score in scores]) >= least_dice
    assert max(score["folded_cells"] for score in scores) == 0
    assert max(score["inverse_error_mm"] for score in scores) <= 0.1
    if not options:
        assert np.mean([score["sd_log_jacobian"] for score in scores]) <= 0.46


def test_no_gyrus_slips_onto_its_neighbour_between_a_young_and_an_old_brain(shared_data):
    names = ("1101", "1119", "1119_labels", "1101_labels")
    volumes = (io.read_volume(shared_data / f"brain/{name}.nii.gz") for name in names)
    quality = register(Inputs(*volumes), Settings.from_preset("brain")).report["quality"]
    assert quality["dice"] >= 0.6  # 0.57 with the central gyri one off


@pytest.mark.thorough
def test_fcnet_on_the_first_brain_pair(shared_data):
    case = next(case for case in json.loads((shared_data / "cases.json").read_text()) if "brain-" in case["name"])
    volumes = (
        io.read_volume(shared_data / case[role]) for role in ("fixed", "moving", "moving_labels", "fixed_labels")
    )
    quality = register(Inputs(*volumes), Settings.from_preset("brain", method="fcnet")).report["quality"]
    assert (quality["dice"] >= 0.585, quality["folded_cells"], quality["inverse_error_mm"] <= 0.1) == (True, 0, True)
