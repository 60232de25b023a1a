"""Masks, start transforms, the linear stage and closeness, on a pair with a known bend."""

import numpy as np
import pytest

from attgan.errors import InputError
from attgan.geometry import Field, Mapping, Volume
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.settings import Settings
from engine.bent_pair import FIXED, GRID, MOVING, default_result, error, run
from engine.scenes import ORIENTATIONS, bend, make_grid, picture, probes

LESION = np.array([6.0, 4, 0])


def ball(grid, centre, radius):
    return Volume((np.linalg.norm(grid.points() - centre, axis=-1) < radius).astype(np.uint8), grid, "ball")


def register_with(fixed=FIXED, moving=MOVING, settings=None, **inputs):
    return register(Inputs(fixed, moving, **inputs), Settings.from_preset(**settings or {}))


@pytest.mark.parametrize("side", ["fixed", "moving"])
@pytest.mark.parametrize("kind", ["mask", "ignore"])
def test_what_a_mask_leaves_out_drives_nothing(side, kind):
    """The mask has an oblique grid of its own."""
    image, mask = {"fixed": FIXED, "moving": MOVING}[side], ball(make_grid(*ORIENTATIONS["oblique"], 120), LESION, 8)
    if kind == "mask":
        mask = Volume(1 - mask.array, mask.grid)
    results = []
    for lesion in (0, 5000):
        planted = Volume(np.where(ball(GRID, LESION, 5).array, lesion, image.array), GRID)
        results.append(register_with(**{side: planted, f"{side}_{kind}": mask}))
    np.testing.assert_array_equal(results[0].transform.forward(probes()), results[1].transform.forward(probes()))
    assert error(results[0]) < 0.5
    assert results[1].warped.array.max() > (4000 if side == "moving" else 0), "the warped image is not masked"
    assert np.isfinite(results[1].warped.array).all()


@pytest.mark.parametrize(
    ("masks", "words"),
    [
        ({"fixed_mask": ball(GRID, LESION, 0)}, "the mask ball is empty"),
        ({"moving_ignore": ball(make_grid(np.eye(3), (2, 2, 2), centre=(500, 0, 0)), (500, 0, 0), 9)}, "not overlap"),
        ({"fixed_mask": ball(GRID, LESION, 5), "fixed_ignore": ball(GRID, LESION, 6)}, "leave nothing"),
        ({"fixed_ignore": FIXED}, "leave only a blank part"),
    ],
)
def test_a_mask_that_cannot_be_meant_is_refused(masks, words):
    with pytest.raises(InputError, match=words):
        register_with(**masks)


def half_turn():
    matrix = np.diag([-1.0, -1, 1, 1])
    matrix[:3, 3] = (40, -25, 10)
    return Mapping(matrix)


def test_a_linear_start_reaches_what_the_search_cannot():
    start = half_turn()
    moving = picture(make_grid(np.eye(3), (1.5, 1.5, 1.5), centre=(40, -25, 10)), Mapping(np.linalg.inv(start.linear)))
    assert error(register_with(moving=moving[0], initial=start), lambda points: start(bend(points))) < 0.4
    assert error(register_with(moving=moving[0]), lambda points: start(bend(points))) > 5


def ripple(points):
    """Too fine for the coarse levels, so a start that was only their first field would lose it."""
    return points + 0.8 * np.sin(points[..., [2, 0, 1]] / 2)


@pytest.mark.parametrize("method", ["rigid", "attgan"])
def test_a_bending_start_is_used_whole_and_is_part_of_the_result(method):
    linear, shift = half_turn().linear, np.array([2.0, -1.5, 1])
    grid = make_grid(*ORIENTATIONS["left-handed"], width=70)
    start = Mapping(linear, Field.from_millimetres(ripple(grid.points()) - grid.points(), grid))
    moving_grid = make_grid(np.eye(3), (1.25, 1.25, 1.25), centre=(40, -25, 10))
    moving = picture(moving_grid, Mapping(np.linalg.inv(linear)))[0]
    fixed = picture(make_grid(np.eye(3), (1.25, 1.25, 1.25)), lambda points: ripple(points + shift))[0]
    result = register_with(fixed, moving, {"method": method}, initial=start)
    assert error(result, lambda points: start(points + shift)) < 0.25
    assert np.linalg.norm(ripple(probes()) - probes(), axis=1).mean() > 0.9
    quality = result.report["quality"]
    assert (quality["folded_cells"], quality["inverse_folded_cells"]) == (0, 0)
    assert quality["inverse_error_mm"] < 0.1
    assert quality["correlation_after"] > 0.8


def test_a_start_moves_a_single_slice_within_its_plane():
    start = half_turn()
    fixed = picture(make_grid(np.eye(3), (0.6, 0.6, 1), (60, 60, 1)))[0]
    moving_grid = make_grid(np.eye(3), (0.6, 0.6, 1), (60, 60, 1), (40, -25, 10))
    moving = picture(moving_grid, Mapping(np.linalg.inv(start.linear)))[0]
    result = register_with(fixed, moving, {"method": "rigid"}, initial=start)
    assert error(result, start, probes() * (1, 1, 0)) < 0.1


@pytest.mark.parametrize("broken", [np.diag([1.0, 0, 1, 1]), np.full((4, 4), np.nan)])
def test_a_start_that_cannot_be_undone_is_refused(broken):
    with pytest.raises(InputError, match="the start transform"):
        register_with(initial=Mapping(broken))


def test_the_linear_stage_is_none_rigid_or_affine():
    none, rigid = run(linear="none"), run(linear="rigid")
    np.testing.assert_array_equal(none.transform.forward.linear, np.eye(4))
    stretch = [np.linalg.svd(it.transform.forward.linear[:3, :3])[1] for it in (rigid, default_result())]
    np.testing.assert_allclose(stretch[0], 1, atol=1e-9)
    assert np.ptp(stretch[1]) > 0.01
    assert max(error(none), error(rigid)) < 0.5
    with pytest.raises(InputError, match="itself the linear stage"):
        Settings(method="rigid", linear="none")


def test_closeness_trades_smoothness_for_match():
    results = [run(closeness=-1), default_result(), run(closeness=1)]
    matches = [result.report["quality"]["correlation_after"] for result in results]
    bending = [np.square(np.diff(result.transform.forward.field.steps, 2)).mean() for result in results]
    assert matches[0] < matches[1] < matches[2]
    assert bending[0] < bending[1] < bending[2]


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_an_ignored_lesion_drives_neither_the_linear_stage_nor_the_figures_and_keeps_its_volume(side):
    image, mask = {"fixed": FIXED, "moving": MOVING}[side], ball(GRID, LESION, 7)
    results = [
        register_with(**{side: Volume(np.where(mask.array, value, image.array), GRID), f"{side}_ignore": mask})
        for value in (0, 1e5)
    ]
    np.testing.assert_array_equal(*(it.transform.forward.linear for it in results))
    assert results[0].report["quality"] == results[1].report["quality"]
    forward = results[0].transform.forward
    inside = np.linalg.norm((forward(GRID.points()) if side == "moving" else GRID.points()) - LESION, axis=-1) < 7
    assert results[0].jacobian.array[inside].mean() / np.linalg.det(forward.linear) == pytest.approx(1, abs=0.03)


def test_a_mask_of_one_slice_leaves_out_that_slice_alone():
    damaged, plane = MOVING.array.copy(), GRID.part(np.array([20, 0, 0]), np.array([21, *GRID.shape[1:]]))
    damaged[20] = 5000
    result = register_with(moving=Volume(damaged, GRID), moving_ignore=Volume(np.ones(plane.shape, np.uint8), plane))
    assert error(result) < 0.4


@pytest.mark.parametrize("side", ["fixed", "moving"])
def test_a_use_only_mask_of_one_slice_works(side):
    plane = GRID.part(np.array([20, 0, 0]), np.array([21, *GRID.shape[1:]]))
    shifted = picture(GRID, lambda points: points + np.array([2, -1.5, 0]))[0]
    result = register_with(shifted, **{f"{side}_mask": Volume(np.ones(plane.shape, np.uint8), plane)})
    within = probes() * (1, 1, 0) + plane.centre
    assert error(result, lambda points: points + np.array([2, -1.5, 0]), within) < 0.75
