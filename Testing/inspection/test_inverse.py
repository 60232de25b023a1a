"""The inverse that is computed where none is stored, and the error of the round trip."""

import numpy as np
import pytest

from attgan.geometry import Field, Mapping, transform_points
from attgan.inspection.measure import inspect
from attgan.inspection.subject import Subject
from attgan.transforms.fold_repair import repair_folds
from attgan.transforms.invert import invert_points
from engine.scenes import smooth_field
from inspection.subjects import TURN, affine, ball, centred_grid, figures_of, spiked, world

GRID = centred_grid(spacing=(2, 1, 1.5), directions=TURN)


@pytest.mark.parametrize("size", [0.5, 1.2, 2.5], ids=["gentle", "strong", "nearly folded"])
@pytest.mark.parametrize("seed", range(3))
def test_points_come_back_through_any_field_without_folds(seed, size):
    linear = affine(TURN.T * [1.2, -0.9, 1], (30, 0, -5))
    forward = Mapping(linear, Field(repair_folds(smooth_field(GRID.shape, seed, size, sigma=3)), GRID))
    points = world(GRID, np.random.default_rng(seed).uniform(7, 17, (2000, 3)))
    landed = forward(points)
    found = invert_points(forward, landed, transform_points(np.linalg.inv(linear), landed))
    assert np.linalg.norm(found - points, axis=-1).max() < 0.05


def test_a_point_that_nothing_lands_on_gets_the_closest_miss():
    found = invert_points(np.tanh, np.array([[0.5, 2, 0]]), np.zeros((1, 3)))
    np.testing.assert_allclose(np.tanh(found), [[0.5, 1, 0]], atol=0.05)


def test_a_stored_inverse_that_is_off_by_a_known_shift():
    forward, inverse = spiked(GRID, {}, affine(shift=(1, 0, 0))), Mapping(affine(shift=(-1, 3, 4)))
    figures = figures_of(Subject(forward, inverse))
    assert (figures["inverse"], figures["verdict"]["level"]) == ("stored", "bad")
    assert (figures["inverse_error_mm"], figures["inverse_error_max_mm"]) == pytest.approx((5, 5))


def test_the_map_shows_an_error_in_the_background_that_the_figure_leaves_out():
    inspection = inspect(Subject(spiked(GRID, {}), spiked(GRID, {(2, 2, 2): 0.5}), fixed=ball(GRID, 8)))
    errors = inspection.inverse_error.array
    assert np.argwhere(errors > 1e-6).tolist() == [[2, 2, 2]]
    assert (errors.max(), inspection.figures["inverse_error_max_mm"]) == pytest.approx((0.75, 0))


def test_a_computed_inverse_misses_only_where_the_field_folds():
    unfolded, folded = (inspect(Subject(spiked(GRID, {(9, 9, 9): push}))) for push in (0.8, 3))
    assert unfolded.figures["inverse"] == "computed"
    assert unfolded.figures["inverse_error_max_mm"] < 0.01
    assert np.argwhere(folded.inverse_error.array > 0.1).tolist() == [[9, 9, 9]]
