"""Motion and placements that gradient steps alone do not find."""

import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation

from attgan.geometry import Grid, Volume, transform_points
from attgan.kernels.reference import _cheapest
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import keep_searched
from engine.bent_pair import error, run
from engine.scenes import make_grid, picture, probes


def test_an_organ_that_slid_past_its_surroundings_is_found_by_the_search():
    grid, shift = make_grid(np.eye(3), (2, 2, 2), width=144), np.array([16.0, 12, 0])
    noise = np.random.default_rng(0).normal(size=(2, *grid.shape))
    organ, wall = ndimage.gaussian_filter(noise, (0, 1, 1, 1)) - ndimage.gaussian_filter(noise, (0, 2, 2, 2))

    def body(centre):
        texture = ndimage.shift(organ, grid.index_of(centre) - grid.index_of(np.zeros(3)), order=0)
        inside = np.linalg.norm(grid.points() - centre, axis=-1) < 36
        return Volume((0.5 + np.where(inside, texture, wall)) * (np.linalg.norm(grid.points(), axis=-1) < 68), grid)

    pair, core = (body(-shift / 2), body(shift / 2)), probes() - shift / 2
    found, missed = (run(*pair, preset="body", linear="none", effort=0.7, search=it) for it in (True, False))
    assert error(found, lambda points: points + shift, core) < 1
    assert error(missed, lambda points: points + shift, core) > 10
    assert found.report["quality"]["folded_cells"] == 0


@pytest.mark.parametrize("role", ["fixed", "moving"])
@pytest.mark.parametrize(("axis", "first"), [(0, 5), (1, 42)])
def test_a_slab_of_30_percent_a_metre_away_is_placed_and_nothing_is_dragged_at_its_cut(role, axis, first):
    grid = make_grid(np.eye(3), (1, 1, 1), width=(66, 70, 66))
    whole, start, stop = picture(grid, shrink=2.5)[0], np.zeros(3, int), np.array(grid.shape)
    start[axis], stop[axis] = first, first + round(0.3 * stop[axis])
    pose = np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_euler("y", 10, degrees=True).as_matrix(), (600, -700, 400)])
    part, values = grid.part(start, stop), whole.array[tuple(map(slice, start, stop))]
    slab = Volume(values, Grid(part.shape, pose @ part.index_to_world))
    transform = run(**{"fixed": whole, "moving": whole, role: slab}).transform
    to_slab, anatomy = transform.forward if role == "moving" else transform.inverse, part.points()[values > 100]
    misses = np.linalg.norm(to_slab(anatomy) - transform_points(pose, anatomy), axis=1)
    assert (misses.mean() < 0.2, misses.max() < 1) == (True, True)


@pytest.mark.parametrize("shifts", [(9, 5, 7), (1, 3, 3), (3, 3, 1)], ids=str)
def test_the_cheapest_shift_is_the_one_that_trying_all_would_find(shifts):
    random = np.random.default_rng(0)
    costs = random.random((*shifts, 200))
    a, b, c = prices = [random.random((count, 200)) for count in shifts]
    totals = (costs + a[:, None, None] + b[:, None] + c).reshape(-1, 200)
    found = _cheapest(torch.tensor(costs), [torch.tensor(it) for it in prices])
    np.testing.assert_array_equal([it.tolist() for it in found], np.unravel_index(totals.argmin(0), shifts))


@pytest.mark.parametrize(("searched", "wins"), [(0.2831, True), (0.2840, True), (0.27, False)])
def test_faint_noise_does_not_decide_between_the_search_and_its_rival(searched, wins):
    search = Decision("search_for_large_motion", True, {}, "")
    assert keep_searched(search, searched, 0.2838).evidence["found_a_better_match"] is wins


@pytest.mark.parametrize(("searched", "wins"), [(0.442, False), (0.444, False), (0.45, True)])
def test_the_generators_field_wins_a_tie_with_the_search(searched, wins):
    search = keep_searched(Decision("search", True, {}, ""), searched, 0.443, generated=True)
    assert search.evidence["found_a_better_match"] is wins
