"""Images of different contrasts, on the pair with a known bend."""

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.pipeline import budget
from attgan.settings import Settings
from engine.bent_pair import FIXED, GRID, MOVING, default_result, error, run
from engine.scenes import make_grid, picture, probes

CURVES = {
    "like T2": lambda x: np.interp(x, [0, 150, 450, 800, 900], [0, 900, 600, 300, 300]),
    "inverted": lambda x: 900 - x,
    "folded": lambda x: np.abs(x - 600) * (x > 0),
}


def in_contrast(name, image=MOVING):
    return Volume(CURVES[name](image.array).astype(np.float32), image.grid)


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.parametrize("curve", CURVES)
def test_another_contrast_is_noticed_and_matched(curve, side):
    result = run(**{side: in_contrast(curve, {"fixed": FIXED, "moving": MOVING}[side])}, method="attgan")
    assert result.report["metric"] == "mi+mind"
    assert not any("one contrast" in notice for notice in result.report["notices"])
    assert error(result) < 0.5
    assert result.report["warnings"] == result.report["notices"]
    assert result.report["quality"]["folded_cells"] == 0


def test_a_bias_field_and_noise_are_no_other_contrast():
    shaded = MOVING.array * np.exp(GRID.points()[..., 0] / 100) + np.random.default_rng(0).normal(0, 15, GRID.shape)
    report = run(moving=Volume(shaded, GRID), method="attgan").report
    assert (report["metric"], report["generator"]) == (default_result().report["metric"], "used")


@pytest.mark.parametrize("metric", ["mi", "mind"])
def test_a_named_metric_is_used_and_matches_another_contrast(metric):
    result = run(moving=in_contrast("inverted"), metric=metric)
    assert result.report["metric"] == metric
    assert error(result) < 0.6


def test_correlation_alone_fails_where_the_curve_turns_back():
    assert error(run(moving=in_contrast("like T2"), metric="ncc")) > 2


def test_a_rigid_move_is_found_across_contrasts():
    grid = make_grid(np.eye(3), (1.5, 1.5, 1.5), centre=(200, 0, 0))
    turn = np.array([[0.8, -0.6, 0], [0.6, 0.8, 0], [0, 0, 1]])
    moving = in_contrast("like T2", picture(grid, lambda points: (points - (200, 0, 0)) @ turn)[0])
    assert error(run(MOVING, moving, method="rigid"), lambda points: points @ turn.T + (200, 0, 0)) < 0.3


def test_a_single_slice_is_matched_across_contrasts():
    def in_plane(points):
        return points + (1.5, 1, 0) * np.sin(points[..., [1, 0, 2]] / 7) + (2, -1, 0)

    grid = make_grid(np.eye(3), (0.5, 0.5, 1), width=(61, 63, 1))
    result = run(picture(grid, in_plane)[0], in_contrast("like T2", picture(grid)[0]))
    assert result.report["metric"] == "mi+mind"
    assert error(result, in_plane, probes() * (1, 1, 0)) < 0.5


@pytest.mark.parametrize("settings", [{"refine": False}, {"method": "fcnet"}, {"preset": "published"}])
def test_a_network_alone_says_that_it_needs_one_contrast(settings):
    report = run(moving=in_contrast("like T2"), **settings).report
    assert any("contrasts differ" in it for it in set(report["warnings"]) - set(report["notices"]))
    with pytest.raises(InputError, match="needs the refinement"):
        Settings.from_preset(metric="mi", **settings)


@pytest.mark.parametrize("metric", ["mi", "mind", "mi+mind"])
def test_noise_is_no_quiet_success_under_any_metric(metric):
    noise = Volume(np.random.default_rng(0).random(GRID.shape), GRID)
    assert any("do not match" in warning for warning in run(moving=noise, metric=metric).report["warnings"])


def test_short_memory_coarsens_the_match_across_contrasts(monkeypatch):
    monkeypatch.setattr(budget, "_FEWEST_VOXELS", 1000)
    short = {"memory": 0.563, "device": "cpu"}  # holds this pair for correlation, but not its descriptors
    same, other = run(**short).report, run(moving=in_contrast("like T2"), method="attgan", **short).report
    assert (same["working_spacing_mm"], other["working_spacing_mm"]) == (1.5, 3)
    assert any("contrasts were matched at 3 mm" in notice for notice in other["notices"])
