"""The same-patient preset on generated pairs whose truth is known."""

import functools

import numpy as np
import pytest
import torch
from scipy import ndimage
from scipy.spatial.transform import Rotation

from attgan.errors import InputError
from attgan.geometry import Field, Grid, Mapping, Volume
from attgan.job import Inputs, Points
from attgan.kernels.reference import Kernels
from attgan.methods.pyramid import fill_missing, values_and_known
from attgan.pipeline import register
from attgan.settings import Settings
from engine.bent_pair import FIXED, GRID, MOVING, error
from engine.scenes import ORIENTATIONS, bend, make_grid, picture, probes, smooth_field

RADIUS = np.linalg.norm(GRID.points(), axis=-1)


def run(fixed=FIXED, moving=MOVING, settings=None, **inputs):
    return register(Inputs(fixed, moving, **inputs), Settings.from_preset("same-patient", **settings or {}))


@functools.cache
def plain():
    return run()


def textured(mapping=lambda points: points, grid=GRID):
    """Detail everywhere, as in a real scan."""
    random = np.random.default_rng(0)
    waves, phases = random.normal(0, 0.35, (3, 40)), random.uniform(0, 7, 40)
    return Volume(500 + 25 * np.sin(mapping(grid.points()) @ waves + phases).sum(-1), grid)


def ball(radius):
    return Volume(100 / (1 + np.exp(2 * (RADIUS - radius))), GRID)


def test_a_bend_is_found_after_a_rigid_start_without_folds():
    linear, quality = plain().transform.forward.linear[:3, :3], plain().report["quality"]
    assert linear @ linear.T == pytest.approx(np.eye(3), abs=1e-9)
    assert error(plain()) < 0.6
    assert (quality["folded_cells"], quality["inverse_folded_cells"], plain().report["warnings"]) == (0, 0, [])


@pytest.mark.parametrize("name", ORIENTATIONS)
def test_swapping_the_scans_gives_the_inverse_on_any_grid(name):
    fixed, moving = textured(bend), textured(grid=make_grid(*ORIENTATIONS[name], width=50))
    there, back = run(fixed, moving), run(moving, fixed)
    assert error(there) < 0.25
    assert error(back, there.transform.inverse) < 0.02


def test_equal_scans_show_no_change():
    assert np.abs(run(MOVING, MOVING).jacobian.array - 1).max() < 1e-3


@pytest.mark.parametrize("loss", [0.01, 0.1])
def test_an_even_loss_is_in_the_field_and_in_full(loss):
    result = run(textured(), textured(lambda points: points / (1 - loss) ** (1 / 3)))
    assert np.linalg.det(result.transform.forward.linear) == pytest.approx(1)
    assert 1 - result.jacobian.array[RADIUS < 20].mean() == pytest.approx(loss, rel=0.1)


@pytest.mark.parametrize("radius", [8, 12, 14])
def test_a_plain_ball_is_matched_by_its_outline(radius):
    result = run(ball(10), ball(radius))
    assert result.jacobian.array[RADIUS < 10].mean() == pytest.approx((radius / 10) ** 3, rel=0.1)
    assert result.report["quality"]["folded_cells"] == 0


@pytest.mark.parametrize(
    "change",
    [
        lambda image: Volume(image.array * (1 + GRID.points()[..., 0] / 200 - (RADIUS / 100) ** 2), GRID),
        lambda image: Volume(ndimage.gaussian_filter(image.array, 0.5), GRID),
        lambda image: Volume(3 * image.array + 200, GRID),
    ],
    ids=["bias", "blur", "units"],
)
def test_what_changes_only_the_intensities_moves_nothing(change):
    scan = Volume(textured().array * (RADIUS < 42), GRID)  # with air in the corners, as a scan has
    result = run(scan, change(scan))
    assert error(result, lambda points: points) < 0.05
    assert result.jacobian.array[RADIUS < 20].mean() == pytest.approx(1, abs=0.003)


def test_a_tighter_mask_is_no_loss_of_volume():
    fixed, moving = (Volume(textured().array * (radius > RADIUS), GRID) for radius in (25, 23.5))
    inner = run(fixed, moving).jacobian.array[RADIUS < 23]
    assert inner.mean() == pytest.approx(1, abs=0.01)  # the masks differ by 17%


def test_a_given_start_is_kept_as_it_is():
    start = np.eye(4)
    start[:3] = np.column_stack([Rotation.from_rotvec([0, 0, 0.03]).as_matrix(), (1, -1, 0.5)])
    result = run(textured(bend), textured(), initial=Mapping(start))
    assert np.array_equal(result.transform.forward.linear, start)
    assert (error(result) < 0.25, result.report["settings"]["linear"]) == (True, "none")


def test_a_start_that_bends_is_part_of_the_result():
    assert (
        error(
            run(
                textured(bend), textured(), initial=Mapping(np.eye(4), Field(smooth_field(GRID.shape, 1, 0.3, 5), GRID))
            )
        )
        < 0.3
    )


def test_another_contrast_is_followed_and_the_report_says_how_far_to_trust_it():
    def gentle(points):
        return points + 1.5 * np.sin(points[..., [1, 2, 0]] / 20)

    result = run(textured(gentle), Volume(1000 - textured().array, GRID))
    assert (result.report["metric"], error(result, gentle) < 0.2) == ("mi", True)
    assert any("cannot measure small changes" in notice for notice in result.report["notices"])


@pytest.mark.parametrize("width", [(60, 60, 1), (60, 60, 9)], ids=["slice", "slab"])
def test_flat_images(width):
    def in_plane(points):
        return points + (bend(points) - points) * (1, 1, 0)

    grid = make_grid(np.eye(3), (1, 1, 3), width)
    result = run(textured(in_plane, grid), textured(grid=grid))
    assert error(result, in_plane, probes() * (1, 1, 0)) < 0.3


def test_an_ignored_region_keeps_its_volume_and_drives_nothing():
    def swollen(points):
        return points * 1.04

    lesion = Volume((RADIUS < 9).astype(np.uint8), GRID)
    fixed = Volume(np.where(RADIUS < 7, 900, textured(swollen).array), GRID)
    result = run(fixed, textured(), fixed_ignore=lesion)
    assert result.jacobian.array[RADIUS < 7].mean() == pytest.approx(1, abs=0.02)
    assert error(result, swollen, GRID.points()[(RADIUS > 16) & (RADIUS < 22)]) < 0.1


def test_guides_pull_where_the_images_say_nothing():
    image, here = Volume(np.where(RADIUS < 18, 500, textured().array), GRID), np.zeros((1, 3))
    guides = {"fixed_guides": Points(here, ("a",)), "moving_guides": Points(np.array([[3.0, 0, 0]]), ("a",))}
    result = run(image, image, {"linear": "none"}, **guides)
    assert result.report["quality"]["guide_error_mm"] < 1
    assert result.report["quality"]["folded_cells"] == 0


def test_closeness_sets_the_stiffness():
    spreads = [run(settings={"closeness": closeness}).jacobian.array[RADIUS < 15].std() for closeness in (-1, 1)]
    assert spreads[0] < plain().jacobian.array[RADIUS < 15].std() < spreads[1]


def test_the_torch_kernels_give_the_same(monkeypatch):
    expected = plain()
    monkeypatch.setattr("attgan.pipeline.fallback.kernels_for", lambda _: Kernels(torch.device("cpu")))
    result = run()
    assert (result.report["kernels"], error(result, expected.transform.forward) < 0.02) == ("torch", True)


def test_unrelated_scans_are_flagged_and_stay_finite():
    noise = Volume(np.random.default_rng(0).random(GRID.shape), GRID)
    result = run(picture(GRID)[0], noise)
    assert np.isfinite(result.jacobian.array).all()
    assert any("do not match" in warning for warning in result.report["warnings"])


def test_it_cannot_do_without_its_refinement():
    with pytest.raises(InputError, match="without refinement"):
        Settings.from_preset("same-patient", refine=False)


def test_a_large_image_is_filled_from_nearby_voxels_too(monkeypatch):
    monkeypatch.setattr("attgan.methods.pyramid._MOST_SEARCHED", 2000)
    ramp = np.indices((21, 21, 21))[0].astype(np.float32)
    missing = np.indices(ramp.shape)[1] > 9
    filled = fill_missing(np.where(missing, np.nan, ramp), missing)
    assert np.array_equal(filled[~missing], ramp[~missing])
    assert np.abs(filled - ramp).max() <= 1


@pytest.mark.parametrize("spacing", [0.7, 1, 2.5])
def test_a_cut_makes_no_edge_on_a_grid_of_any_voxel_size(spacing):
    own = Grid((24, 24, 24), np.eye(4))
    grid = Grid((int(23 / spacing) + 1,) * 3, np.diag([spacing] * 3 + [1]))
    ramp = np.indices(own.shape)[0].astype(np.float32) / 24
    cut = np.where(np.indices(own.shape)[1] > 10, np.nan, ramp)
    kernels = Kernels(torch.device("cpu"))
    whole, _ = values_and_known(Volume(ramp, own), grid, kernels)
    filled, known = values_and_known(Volume(cut, own), grid, kernels)
    assert (filled - whole).abs().max() < 1e-5
    assert (float(known[:, 0].min()), float(known[:, -1].max())) == pytest.approx((1, 0))


def test_thick_slices_are_filled_each_from_itself(monkeypatch):
    monkeypatch.setattr("attgan.methods.pyramid._MOST_SEARCHED", 3000)
    slices, _, columns = np.indices((6, 40, 40))
    assert np.array_equal(fill_missing(np.where(columns > 30, np.nan, slices), columns > 30), slices)


def test_a_thin_part_that_is_known_keeps_its_own_values_on_a_coarser_grid():
    own, grid = Grid((30, 6, 6), np.eye(4)), Grid((10, 2, 2), np.diag([3, 3, 3, 1]))
    planes = np.indices(own.shape)[0]
    image = np.where(planes < 9, 0, np.where(planes == 22, 1, np.nan)).astype(np.float32)
    filled, known = values_and_known(Volume(image, own), grid, Kernels(torch.device("cpu")))
    assert 0.1 < float(known[7].max()) < 0.25
    assert float(filled[7].min()) == pytest.approx(1)
