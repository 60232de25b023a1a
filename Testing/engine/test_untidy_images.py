"""Images as users have them: other units, missing voxels, slabs, single slices and distant origins."""

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from attgan import io
from attgan.cli.main import main
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from engine.bent_pair import FIXED, GRID, MOVING, default_result, error, run
from engine.scenes import make_grid, picture, probes


@pytest.mark.parametrize(("scale", "offset"), [(1000, 0), (1, -1024), (0.001, 0)])
def test_the_units_of_intensity_do_not_matter(scale, offset):
    result = run(moving=Volume(MOVING.array * np.float32(scale) + offset, GRID))
    assert error(result, default_result().transform.forward) < 0.02
    np.testing.assert_allclose((result.warped.array - offset) / scale, default_result().warped.array, atol=25)


def test_a_hot_voxel_and_missing_voxels_do_not_matter():
    array = MOVING.array.copy()
    array[:3], array[20, 20, 5] = np.nan, 1e7
    result = run(moving=Volume(array, GRID))
    assert error(result, default_result().transform.forward) < 0.1
    assert np.isfinite(result.warped.array).all()


def test_a_ct_keeps_its_type_and_is_filled_with_air():
    small = make_grid(np.eye(3), (1.5, 1.5, 1.5), width=48)
    warped = run(moving=Volume((picture(small)[0].array - 1000).astype(np.int16), small)).warped.array
    assert warped.dtype == np.int16
    assert (warped[0] == -1000).all()


def test_smooth_blobs_that_are_aligned_do_not_drift():
    def blobs(points):
        return Volume(sum(np.exp(-np.square(points - at).sum(-1) / 70) for at in probes(5) * 1.5), GRID)

    shift = np.array([3, 2, -1])
    assert error(run(blobs(GRID.points() + shift), blobs(GRID.points())), lambda points: points + shift) < 0.3


def test_a_turned_head_a_metre_away_is_found():
    turn, away = Rotation.from_euler("x", 45, degrees=True), np.array([1000, 0, 0])
    grid = make_grid(np.eye(3), (1.5, 1.5, 1.5), centre=away)
    moving = picture(grid, lambda points: (points - away) @ turn.as_matrix())[0]
    assert error(run(MOVING, moving, method="rigid"), lambda points: turn.apply(points) + away) < 0.2


@pytest.mark.parametrize("slices", [1, 3])
def test_a_thin_stack_is_registered_without_the_generator(slices):
    def in_plane(points):
        return points + (1.5, 1, 0) * np.sin(points[..., [1, 0, 2]] / 7) + (2, -1, 0)

    grid = make_grid(np.eye(3), (1, 1, 4), width=(61, 63, 4 * slices))
    result = run(picture(grid, in_plane)[0], picture(grid)[0])
    assert result.report["generator"] == "skipped"
    assert error(result, in_plane, probes() * (1, 1, 0)) < 0.5
    assert result.report["quality"]["folded_cells"] == 0


def test_noise_is_never_a_quiet_success():
    noise = Volume(np.random.default_rng(0).random(GRID.shape), GRID)
    for method in ("attgan", "rigid"):
        assert any("do not match" in warning for warning in run(moving=noise, method=method).report["warnings"])


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_blank_image_is_refused_by_name(value):
    with pytest.raises(InputError, match="scan 2 is blank"):
        run(moving=Volume(np.full(GRID.shape, value, np.float32), GRID, "scan 2"))


def moved(volume, matrix):
    return Volume(volume.array, Grid(volume.grid.shape, matrix @ volume.grid.index_to_world))


def test_the_result_does_not_depend_on_the_origin():
    shift = np.eye(4)
    shift[:3, 3] = 100
    assert (
        error(run(moving=moved(MOVING, shift)), lambda points: default_result().transform.forward(points) + 100) < 0.1
    )


@pytest.mark.parametrize("role", ["fixed", "moving"])
def test_missing_voxels_pull_at_nothing(role):
    array = {"fixed": FIXED, "moving": MOVING}[role].array.copy()
    array[..., :18] = np.nan
    known = probes()[probes()[:, 0] > 0]
    assert error(run(**{role: Volume(array, GRID)}), points=known) < 0.5


@pytest.mark.parametrize("role", ["fixed", "moving"])
@pytest.mark.parametrize("first", [12, 20])
def test_a_slab_that_is_aligned_stays_where_it_is(role, first):
    grid = make_grid(np.eye(3), (1, 1, 1), width=(66, 70, 66))
    whole = picture(grid, shrink=2.5)[0]
    slab = Volume(whole.array[first : first + 8], grid.part(np.array([first, 0, 0]), np.array([first + 8, 70, 66])))
    result = run(**{"fixed": whole, "moving": whole, role: slab})
    assert error(result, lambda points: points, slab.grid.points()[slab.array > 100]) < 0.3
    assert any("lands inside" in reason for reason in result.report["verdict"]["reasons"]) == (role == "moving")


@pytest.mark.parametrize(("height", "degrees"), [(0.7, 0), (30, 0), (2, 10)])
def test_single_slices_in_different_planes_are_laid_on_each_other(height, degrees):
    grid, pose = make_grid(np.eye(3), (1, 1, 1), width=(61, 63, 1)), np.eye(4)
    pose[:3] = np.column_stack([Rotation.from_euler("x", degrees, degrees=True).as_matrix(), (2, 0, height)])
    fixed = picture(grid)[0]
    result = run(fixed, moved(fixed, pose))
    assert result.report["quality"]["overlap"] == 1
    assert np.abs(result.warped.array - fixed.array).mean() < 0.01 * fixed.array.max()


def test_a_standardised_image_is_filled_with_its_background():
    small = make_grid(np.eye(3), (1.5, 1.5, 1.5), width=51)
    array = picture(small)[0].array
    warped = run(moving=Volume(np.where(array > 0, (array - 500) / 200, 0), small), method="rigid").warped.array
    assert warped.min() < -1
    assert not warped[0].any()


def test_mismatched_units_are_refused():
    with pytest.raises(InputError, match="check the units"):
        run(moving=moved(MOVING, np.diag([1000, 1000, 1000, 1])))


def test_the_brain_preset_refuses_a_brain_too_small_for_it():
    tenth = np.diag([0.1, 0.1, 0.1, 1])
    with pytest.raises(InputError, match="use the general preset"):
        run(moved(FIXED, tenth), moved(MOVING, tenth), preset="brain")


@pytest.mark.parametrize("stiffness", [0, 0.5])
def test_the_loosest_settings_still_converge(stiffness):
    assert error(run(field_sigma=0.5, gradient_sigma=1, volume_stiffness=stiffness)) < 0.5


def test_the_padding_of_a_ct_changes_nothing_and_is_not_the_fill():
    small = make_grid(np.eye(3), (1.5, 1.5, 1.5), width=54)
    plain = (picture(small)[0].array - 1000).astype(np.int16)
    padded = np.where(np.linalg.norm(small.points()[..., :2], axis=-1) > 26, -2048, plain)
    results = [run(moving=Volume(array, small)) for array in (plain, padded)]
    assert error(results[1], results[0].transform.forward) < 0.02
    outside = ~small.contains(results[1].transform.forward(GRID.points()))
    assert set(results[1].warped.array[outside].tolist()) == {-1000}


def test_a_large_flat_background_changes_nothing():
    wide = Volume(np.pad(MOVING.array, 40), GRID.part(np.full(3, -40), np.array(GRID.shape) + 40))
    assert error(run(moving=wide), default_result().transform.forward) < 0.1


def test_a_refusal_is_all_that_a_log_holds(tmp_path, capfd):
    io.write_volume(FIXED, tmp_path / "fixed.nrrd")
    io.write_volume(Volume(np.ones(GRID.shape, np.uint8), GRID), tmp_path / "blank.nrrd")
    assert (
        main(["register", str(tmp_path / "fixed.nrrd"), str(tmp_path / "blank.nrrd"), "-o", str(tmp_path / "o")]) == 2
    )
    (line,) = capfd.readouterr().err.splitlines()
    assert "blank.nrrd is blank" in line
