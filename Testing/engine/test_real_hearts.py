"""Accuracy on real hearts, judged on the saved transforms by the scorer that comes with the scans."""

import runpy

import numpy as np
import pytest

import attgan
from attgan import io
from attgan.cli.main import main
from attgan.heart import agreement

ROLES = {"cavity": 3, "myocardium": 2, "right_ventricle": 1}


@pytest.fixture(scope="module")
def judge(shared_data):
    return runpy.run_path(str(shared_data.parent / "score.py"))


def cases_of(judge, prefix):
    return [case for name, case in judge["load_cases"]().items() if name.startswith(prefix)]


def checked_score(judge, case, *files):
    score = judge["score"](case, *(judge["read_transform"]([file]) for file in files))
    assert (score["folded_cells"], score["inverse_error_mm"] <= 0.1) == (0, True)
    return score


@pytest.mark.thorough
def test_the_twenty_pairs(judge, tmp_path):
    dice = []
    for case in cases_of(judge, "acdc-"):
        files = [case["fixed"], case["moving"], "-o", str(tmp_path)]
        assert main(["register", *files, "--overwrite", "--method", "fcnet", "--preset", "cardiac"]) == 0
        score = checked_score(judge, case, tmp_path / "transform.nrrd", tmp_path / "inverse.nrrd")
        dice.append(list(score["dice_by_label"].values()))
    assert (len(dice), np.mean(dice) >= 0.82, np.mean(dice, 0)[2] >= 0.885) == (20, True, True)


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("drawn", "told"),
    [
        ("moving", {"cavity": agreement.LEFT_VENTRICLE, "right_ventricle": agreement.RIGHT_VENTRICLE}),
        ("fixed", {"cavity": agreement.LEFT_FROM_END_SYSTOLE}),
    ],
)
def test_the_agreement_that_users_are_told(judge, drawn, told):
    misses = []
    for case in cases_of(judge, "acdc-"):
        result = attgan.register_cine([case["moving"], case["fixed"]], labels=case[f"{drawn}_labels"], **ROLES)
        assert result.report["reference"] == (drawn == "fixed")
        full, empty = (io.read_volume(case[f"{side}_labels"]).array for side in ("moving", "fixed"))
        true = {role: 100 - 100 * np.sum(empty == ROLES[role]) / np.sum(full == ROLES[role]) for role in told}
        misses.append([result.report["heart"][role]["ejection_fraction_percent"] - true[role] for role in told])
    for miss, expected in zip(np.transpose(misses), told.values(), strict=True):
        assert expected == pytest.approx(miss.mean() + 1.96 * miss.std(ddof=1) * np.array([0, -1, 1]), abs=0.7)


@pytest.mark.parametrize(
    ("prefix", "least_dice"), [pytest.param("cine-scd", 0.940, marks=pytest.mark.thorough), ("cine-acdc", 0.785)]
)
def test_the_cines(judge, tmp_path, prefix, least_dice):
    dice = []
    for case in cases_of(judge, prefix):
        reference = ["--reference", str(case["moving_frame"])]
        assert main(["sequence", case["sequence"], *reference, "-o", str(tmp_path), "--overwrite"]) == 0
        files = (tmp_path / way / f"{case['fixed_frame']:03}.nrrd" for way in ("transforms", "inverses"))
        dice.append(checked_score(judge, case, *files)["dice"])
    assert np.mean(dice) >= least_dice
