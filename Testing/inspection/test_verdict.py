"""The match between the images, and the verdict that is drawn from all figures."""

from dataclasses import replace

import numpy as np
import pytest

from attgan.geometry import Field, Mapping, Volume
from attgan.inspection.subject import Known, Subject
from attgan.inspection.verdict import of_a_run
from engine.scenes import smooth_field
from inspection.subjects import (
    IDENTITY,
    affine,
    baked,
    centred_grid,
    figures_of,
    phantom,
    phantom_subject,
    spiked,
)

FIXED, MOVING, TRUTH = phantom().inputs.fixed, phantom().inputs.moving, phantom().truth
GRID = FIXED.grid


def like(image, values):
    return replace(image, array=values)


def with_spike(index):
    return Mapping(TRUTH.linear, Field(TRUTH.field.steps + spiked(GRID, {index: 2}).field.steps, GRID))


def noise(seed, sigma):
    return like(FIXED, smooth_field(GRID.shape, seed, 1, sigma)[0])


def squeeze(points):
    return points - 0.95 * np.clip(points[..., :1], -10, 10) * (1, 0, 0)


def test_nmse_and_correlation_are_of_the_voxels_where_either_shows_something():
    grid, fixed, moving = centred_grid((40, 12, 12)), np.zeros((40, 12, 12)), np.full((40, 12, 12), -1000.0)
    fixed[10:20], moving[15:25] = 3, 500
    figures = figures_of(Subject(Mapping(affine(shift=(4, 0, 0))), None, "", Volume(fixed, grid), Volume(moving, grid)))
    expected = {"nmse_before": 10 / 15, "nmse_after": 2 / 11, "correlation_before": -0.5, "correlation_after": -0.1}
    assert {key: figures[key] for key in expected} == pytest.approx(expected)


def test_overlap_is_the_share_of_the_anatomy_that_lands_in_the_moving_image():
    grid, values = centred_grid((40, 12, 12)), np.zeros((40, 12, 12))
    values[10:30] = 1
    image = Volume(values, grid)
    figures = figures_of(Subject(Mapping(affine(shift=(24, 0, 0))), fixed=image, moving=image))
    assert figures["overlap"] == pytest.approx(0.3)
    assert "Only 30% of the fixed anatomy lands inside the moving image." in figures["verdict"]["reasons"]


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_masked_voxels_count_for_nothing(side):
    values = FIXED.array.copy()
    values[15:22, 15:22, 15:22] = np.nan
    figures = figures_of(
        phantom_subject(forward=IDENTITY, **{"fixed": FIXED, "moving": FIXED, side: like(FIXED, values)})
    )
    found = [figures[key] for key in ("nmse_after", "correlation_after", "overlap")]
    assert found == pytest.approx([0, 1, 1], abs=1e-4)


@pytest.mark.parametrize(
    ("changes", "level", "words"),
    [
        ({}, "good", "no place that is clearly off"),
        ({"moving": like(MOVING, MOVING.array * 1000 - 1024)}, "good", "no place that is clearly off"),
        (
            {"moving": like(MOVING, np.where(MOVING.array > 50, 1100 - MOVING.array, 0))},
            "good",
            "no place that is clearly off",
        ),
        ({"moving": like(MOVING, 900 - MOVING.array)}, "good", "no place that is clearly off"),
        ({"forward": IDENTITY, "moving": FIXED}, "good", "no place that is clearly off"),
        ({"before": affine(shift=(500, 0, 0))}, "good", "no place that is clearly off"),
        ({"fixed": None, "moving": None}, "good", "not judged"),
        ({"forward": IDENTITY}, "check", "could match better"),
        ({"forward": with_spike((1, 1, 1))}, "check", "only outside the anatomy"),
        ({"forward": baked(squeeze, GRID), "moving": None}, "check", "more than 16-fold"),
        ({"forward": Mapping(affine(np.diag([1, 1, 2]))), "moving": None}, "check", "factor of 2.0"),
        ({"inverse": Mapping(np.linalg.inv(TRUTH.linear))}, "check", "misses its start"),
        ({"moving": like(MOVING, 0 * MOVING.array)}, "check", "could not be compared"),
        ({"fixed": like(FIXED, np.nan * FIXED.array)}, "check", "could not be compared"),
        ({"forward": with_spike((20, 20, 20))}, "bad", "4 cells of the anatomy"),
        ({"moving": FIXED}, "bad", "worse than before"),
        ({"forward": Mapping(affine(shift=(500, 0, 0)))}, "bad", "Only 0%"),
        ({"fixed": noise(0, 0), "moving": noise(1, 0)}, "bad", "do not match"),
    ],
)
def test_the_verdict_and_its_reason(changes, level, words):
    verdict = figures_of(phantom_subject(**changes))["verdict"]
    assert verdict["level"] == level
    assert any(words in reason for reason in verdict["reasons"])
    assert all(reason.endswith(".") and "correct " not in reason for reason in verdict["reasons"])


@pytest.mark.parametrize("sigma", [0, 3, 6, 9])
@pytest.mark.parametrize("forward", [TRUTH, Mapping(TRUTH.linear)], ids=["field", "linear"])
def test_unrelated_images_are_not_good(forward, sigma):
    for fixed in (FIXED, noise(0, sigma)):
        figures = figures_of(phantom_subject(forward=forward, fixed=fixed, moving=noise(1, sigma)))
        assert figures["verdict"]["level"] != "good"


def test_a_fold_under_a_mask_is_as_bad_as_any():
    values = FIXED.array.copy()
    values[:26] = np.nan
    figures = figures_of(phantom_subject(forward=with_spike((20, 20, 20)), fixed=like(FIXED, values)))
    assert (figures["folded_cells_in_anatomy"], figures["verdict"]["level"]) == (4, "bad")


def test_a_warning_lowers_good_to_check_and_a_notice_does_not():
    def verdict(push, warnings, notices=()):
        subject = Subject(spiked(centred_grid(), {(5, 5, 5): push}))
        return figures_of(subject, known=Known(findings=of_a_run(warnings, notices)))["verdict"]

    good, bad, warned = verdict(0, []), verdict(2, []), verdict(0, ["Mind this."] * 2)
    assert (warned["level"], warned["reasons"]) == ("check", ["Mind this.", *good["reasons"]])
    assert verdict(0, ["Note this."], ["Note this."]) == {**good, "reasons": [*good["reasons"], "Note this."]}
    both = verdict(2, ["Mind this."])
    assert (both["level"], both["reasons"][:2]) == ("bad", [bad["reasons"][0], "Mind this."])


def test_a_small_view_that_matches_is_good():
    part = GRID.part(np.array([10, 10, 10]), np.array([26, 26, 26]))
    figures = figures_of(Subject(IDENTITY, fixed=FIXED, moving=Volume(FIXED.array[10:26, 10:26, 10:26], part)))
    assert (figures["overlap"] < 0.5, figures["verdict"]["level"]) == (True, "good")


def test_an_inverse_that_misses_only_in_the_air_fails_nothing():
    steps = np.zeros((3, *GRID.shape), np.float32)
    steps[0, :2, :2] = 0.4
    inverse = Mapping(np.eye(4), Field(steps, GRID))
    figures = figures_of(Subject(Mapping(np.eye(4), Field(0 * steps, GRID)), inverse, fixed=FIXED, moving=FIXED))
    assert (figures["whole_image"]["inverse_error_max_mm"], figures["verdict"]["level"]) == (0, "good")


def test_the_headers_are_held_against_the_result():
    def figures(fixed, moving, **changes):
        return figures_of(phantom_subject(fixed=replace(FIXED, **fixed), moving=replace(MOVING, **moving), **changes))

    two = figures({"patient_id": "id-1"}, {"patient_id": "id-2"}, as_one_patient=True)
    assert (two["verdict"]["level"], "patient IDs differ" in two["verdict"]["reasons"][0]) == ("check", True)
    assert "id-1" not in repr(two)
    one = figures({"patient_id": "id-1"}, {"patient_id": "id-1"})
    assert (one["one_patient"], one["verdict"]["level"]) == (True, "good")
    assert "same_patient_id" not in figures({"patient_id": "Anonymous"}, {"patient_id": "Anonymous"})
    frame = {"frame_of_reference": "1.2.3"}
    assert figures(frame, frame)["verdict"]["level"] == "good"
    far = figures(frame, frame, before=affine(shift=(40, 0, 0)))["verdict"]
    assert (far["level"], "share a DICOM frame of reference" in far["reasons"][0]) == ("check", True)
