"""A large image's fields are only as fine as they were found, and have no folds on the image's own grid either."""

import numpy as np
import pytest
import torch

import attgan
from attgan import io
from attgan.geometry import Grid, Volume
from attgan.images.resample import same_grid
from attgan.inspection.metrics import jacobian_map
from attgan.io.images.itk_writing import write_affine
from attgan.job import no_tick
from attgan.kernels import kernels_for, torch_kernels_for
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods import finish, resampling, twisting
from attgan.methods.unfolding import without_folds
from attgan.pipeline import budget
from attgan.system.interpolation import interpolate_along_axes
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from engine.bent_pair import GRID, error
from engine.scenes import bend, make_grid, picture, probes

CPU = torch.device("cpu")
FINE = make_grid(np.eye(3), (0.7, 0.7, 1.5))
FIXED, MOVING = picture(FINE, bend)[0], picture(FINE)[0]


def least_on_the_image(steps, strides):
    """By numpy alone."""
    places = [np.arange((size - 1) * it + 1) / it for size, it in zip(steps.shape[1:], strides, strict=True)]
    return least_determinant(interpolate_along_axes(steps, places) * np.float32(strides)[:, None, None, None])


def rough_field(shape=(12, 14, 17)):
    return to_tensor(np.random.default_rng(0).normal(0, 0.7, (3, *shape)) * (np.array(shape) > 1)[:, None, None, None])


@pytest.mark.parametrize("kernels", [kernels_for, torch_kernels_for])
@pytest.mark.parametrize("strides", [(1, 2, 2), (3, 1, 2)], ids=str)
def test_cells_that_fold_only_within_are_opened(kernels, strides, monkeypatch):
    monkeypatch.setattr(twisting, "_SLAB_VOXELS", 3000)
    at_corners = without_folds(rough_field(), kernels_for(CPU), lambda: None)[0]
    before = to_array(at_corners).copy()
    assert least_determinant(before).min() >= LEAST_JACOBIAN > least_on_the_image(before, strides).min()
    field, moved = without_folds(at_corners, kernels(CPU), lambda: None, strides=strides)
    assert least_on_the_image(to_array(field), strides).min() >= LEAST_JACOBIAN
    assert 0 < moved == np.count_nonzero((to_array(field) != before).any(0))


@pytest.mark.parametrize(("shape", "rounds"), [((12, 14, 17), 0), ((1, 30, 33), 20)], ids=["resisting", "one slice"])
def test_smoothing_has_the_last_word(shape, rounds, monkeypatch):
    monkeypatch.setattr(twisting, "_ROUNDS", rounds)
    field, _ = without_folds(rough_field(shape), kernels_for(CPU), lambda: None, strides=(1, 2, 3))
    assert least_on_the_image(to_array(field), (1, 2, 3)).min() >= LEAST_JACOBIAN


@pytest.fixture
def register(monkeypatch):
    """As if the images were large."""
    monkeypatch.setattr(budget, "_SMALL_IMAGE", GRID.shape[0] ** 3)
    monkeypatch.setattr(resampling, "_AT_ONCE", 0)
    monkeypatch.setattr(resampling, "_SLAB_VOXELS", 100_000)
    return lambda **options: attgan.register(FIXED, MOVING, finest_spacing=1.5, **options)


def spacings(result):
    return [sorted(it.field.grid.spacing.round(3)) for it in vars(result.volumes.transform).values()]


def test_the_fields_are_coarser_and_as_accurate_unless_the_memory_is_named(register):
    coarse, full = register(), register(memory=8)
    assert (spacings(coarse), spacings(full)) == ([[1.4, 1.4, 1.5]] * 2, [[0.7, 0.7, 1.5]] * 2)
    assert error(coarse) < error(full) + 0.01
    assert coarse.report["notices"] == []
    assert coarse.report["quality"]["inverse_error_mm"] < 0.1
    sampled = jacobian_map(coarse.volumes.transform.forward, FINE, no_tick)
    np.testing.assert_allclose(coarse.volumes.jacobian.array, sampled.array, atol=1e-4)


def test_an_inverse_that_would_err_too_much_keeps_its_images_grid(register, monkeypatch):
    monkeypatch.setattr(finish, "SPLIT_AIM", 0)
    monkeypatch.setattr(budget, "_MOST_IN_A_FINER_INVERSE", 0)
    assert spacings(register()) == [[1.4, 1.4, 1.5], [0.7, 0.7, 1.5]]


@pytest.mark.parametrize("suffix", ["nrrd", "nii.gz", "h5"])
def test_a_field_that_is_moved_from_its_folder_still_gives_the_images_grid(register, tmp_path, suffix):
    result = register(output=tmp_path / "out", transform_format=suffix)
    alone = (tmp_path / f"out/transform.{suffix}").rename(tmp_path / f"alone.{suffix}")
    assert same_grid(attgan.apply(alone, MOVING).grid, FINE)
    np.testing.assert_allclose(io.read_transform(alone)(probes()), result.transform.forward(probes()), atol=1e-3)


def test_applying_a_coarse_field_gives_the_runs_image_without_a_field_of_full_size(register, monkeypatch):
    result = register()
    monkeypatch.setattr("attgan.transforms.apply.sample_mapping", None)
    np.testing.assert_allclose(
        attgan.apply(result, MOVING).array, result.warped.array, atol=1e-3 * np.ptp(MOVING.array)
    )


def test_a_region_of_such_a_result_is_mended_without_folds_and_the_rest_is_kept(register):
    first = register()
    ball = Volume((np.linalg.norm(FINE.points(), axis=-1) < 10).astype(np.uint8), FINE)
    mended = register(initial=first, region=ball)
    outside = probes()[np.linalg.norm(probes(), axis=1) > 13]
    assert mended.report["quality"]["folded_cells"] == 0
    np.testing.assert_allclose(mended.transform.forward(outside), first.transform.forward(outside), atol=1e-3)


def test_chains_inspections_and_repaired_copies_keep_the_images_grid(register, tmp_path):
    result = register(output=tmp_path / "out")
    shift = np.eye(4)
    shift[:3, 3] = 1.4
    write_affine(shift, matrix := tmp_path / "shift.tfm")
    moved = Grid(FINE.shape, np.linalg.inv(shift) @ FINE.index_to_world)
    assert same_grid(attgan.apply([matrix, tmp_path / "out"], MOVING).grid, moved)
    assert attgan.apply([tmp_path / "out", matrix], FIXED, invert=True).grid.shape == FINE.shape

    figures = attgan.inspect(tmp_path / "out", output=tmp_path / "inspected", repair=tmp_path / "copy.nrrd")
    assert same_grid(io.read_grid(tmp_path / "inspected/jacobian.nrrd"), FINE)
    assert figures["jacobian_min"] == pytest.approx(result.report["quality"]["jacobian_min"], abs=1e-4)
    assert same_grid(attgan.apply(tmp_path / "copy.nrrd", MOVING).grid, FINE)
