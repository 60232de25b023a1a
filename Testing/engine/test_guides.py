"""Landmarks that start and guide a registration."""

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.geometry import Field, Mapping, Volume
from attgan.job import Inputs, Points, no_progress
from attgan.pipeline import register
from attgan.settings import Settings
from attgan.tasks import review_result
from engine.bent_pair import FIXED, GRID, MOVING, error
from engine.scenes import bend, make_grid, picture, probes, read_report, register_files

HALF_TURN = Mapping(np.array([[-1.0, 0, 0, 40], [0, -1, 0, -25], [0, 0, 1, 10], [0, 0, 0, 1]]))
BALL = Volume(500 * np.clip(26 - np.linalg.norm(GRID.points(), axis=-1), 0, 2), GRID)


def points(positions):
    return Points(np.array(positions, float), tuple(f"P{number}" for number in range(len(positions))))


def guided(fixed, moving, here, there, settings=None, **inputs):
    inputs = Inputs(fixed, moving, fixed_guides=points(here), moving_guides=points(there), **inputs)
    return register(inputs, Settings.from_preset(**settings or {}))


def turned():
    grid = make_grid(np.eye(3), (1.5, 1.5, 1.5), centre=(40, -25, 10))
    return picture(grid, Mapping(np.linalg.inv(HALF_TURN.linear)))[0]


@pytest.mark.parametrize("guiding", [True, False])
def test_rough_landmarks_start_what_the_search_cannot_find(guiding):
    here = probes(4)
    there = HALF_TURN(bend(here)) + np.random.default_rng(1).normal(0, 0.5, here.shape)
    result = guided(FIXED, turned(), here, there, {"guiding": guiding})
    assert error(result, lambda points: HALF_TURN(bend(points))) < 0.5


@pytest.mark.parametrize("count", [1, 2])
def test_too_few_to_fix_the_turn_still_do_no_harm(count):
    assert error(guided(FIXED, MOVING, probes(count), bend(probes(count)))) < 0.5


@pytest.mark.parametrize("start", [None, Mapping(np.eye(4), Field.from_millimetres(GRID.points() * 0.05, GRID))])
def test_they_move_what_the_images_cannot_see_and_fold_nothing(start):
    here = np.array([[0, 0, 0], [20, 0, 0], [0, 20, 0], [0, 0, 20], [-20, 0, 0], [0, -20, 0], [0, 0, -20]])
    there = here + np.eye(7, 1) * [5, -3, 2]
    pulled, started = (guided(BALL, BALL, here, there, {"guiding": it}, initial=start) for it in (True, False))
    assert np.linalg.norm(pulled.transform.forward(here[0]) - there[0]) < 1.5
    assert np.linalg.norm(started.transform.forward(here[0]) - there[0]) > 4
    quality = pulled.report["quality"]
    assert (quality["guide_error_mm"] < 1, quality["folded_cells"], quality["inverse_error_mm"] < 0.1) == (
        True,
        0,
        True,
    )


def test_landmarks_that_guided_are_left_out_of_every_reported_error():
    here, there = probes(6), bend(probes(6))
    there[3:] += (0, 0, 4)  # so that the error tells which were counted
    inputs = Inputs(
        FIXED,
        MOVING,
        fixed_points=points(here),
        moving_points=points(there),
        fixed_guides=points(here[:3].round(2)),
        moving_guides=points(there[:3].round(2)),
    )
    result = register(inputs)
    quality, reviewed = result.report["quality"], review_result(inputs, result, no_progress).inspection.figures
    assert (quality["landmarks_left_out"], len(result.points.positions)) == (3, 6)
    assert quality["landmark_error_mm"] == pytest.approx(4, abs=0.4)
    assert reviewed["landmark_error_mm"] == pytest.approx(quality["landmark_error_mm"])


def test_from_the_command_line_one_list_for_both_uses_gives_no_error_figure(tmp_path):
    options = []
    for side, positions in (("fixed", probes(4)), ("moving", bend(probes(4)))):
        rows = [f"P{number},{r},{a},{s}" for number, (r, a, s) in enumerate(positions)]
        (tmp_path / f"{side}.csv").write_text("\n".join(["label,r,a,s", *rows]))
        options += [f"--{side}-guides", tmp_path / f"{side}.csv", f"--{side}-points", tmp_path / f"{side}.csv"]
    quality = read_report(register_files(tmp_path, FIXED, MOVING, *options, "--report"))["quality"]
    assert (quality["landmarks_left_out"], quality["guide_error_mm"] < 0.5) == (4, True)
    assert "landmark_error_mm" not in quality


@pytest.mark.parametrize(
    ("guides", "words"),
    [
        ({"fixed_guides": points(probes(3))}, "come in pairs"),
        ({"fixed_guides": points(probes(3)), "moving_guides": points(probes(4))}, "3 fixed and 4 moving guides"),
        ({"fixed_guides": points([[0, 0, 0]]), "moving_guides": points([[0, 90, 0]])}, "row 1 of the moving guides"),
        ({"fixed_guides": points(probes(1001)), "moving_guides": points(probes(1001))}, "1 to 1000"),
    ],
)
def test_guides_that_cannot_be_meant_are_refused(guides, words):
    with pytest.raises(InputError, match=words):
        register(Inputs(FIXED, MOVING, **guides))


def test_guides_that_can_neither_start_nor_pull_are_said_to_be_idle():
    report = guided(FIXED, MOVING, probes(3), bend(probes(3)), {"linear": "none", "guiding": False}).report
    assert any("had no effect" in notice for notice in report["notices"])


def test_guides_overrule_images_that_would_align_elsewhere():
    here = np.array([[0, 0, 0], [10, 0, 0], [0, 10, 0]])
    result = guided(FIXED, MOVING, here, here + np.array([14, 0, 0]), {"method": "rigid"})
    assert error(result, lambda points: points + np.array([14, 0, 0])) < 1e-6
    assert any("contradicted" in warning for warning in result.report["warnings"])


def test_three_guides_nearly_on_a_line_are_not_trusted_with_the_turn_about_it():
    here = np.array([[0, 12, 0], [0, 0, 0], [0, -12, 1.5]])
    there = bend(here) + np.array([[0.7, 0, -0.3], [-0.7, 0, 0.7], [0.7, 0, -0.7]])
    assert error(guided(FIXED, MOVING, here, there, {"guiding": False})) < 0.5
