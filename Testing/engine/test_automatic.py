"""What the method `auto` picks, and that a method which is named stays."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import ndimage

from attgan import io
from attgan.geometry import Volume
from attgan.images.resample import warp_volume
from attgan.job import Inputs
from attgan.methods.grids import cubic_grid
from attgan.pipeline import register
from engine.bent_pair import FIXED, GRID, MOVING, default_result, error, run
from engine.scenes import picture


def shifted(points):
    return points + np.array([2, -3, 1])


def noisy(image, seed):
    return Volume(image.array + np.random.default_rng(seed).normal(0, 10, GRID.shape), GRID)


RESCAN = noisy(picture(GRID, shifted)[0], 0), noisy(MOVING, 1)


def why(result):
    return next(it for it in result.report["decisions"] if it["name"] == "method")["evidence"]["why"]


def test_unlike_shapes_take_the_gan():
    assert (default_result().report["settings"]["method"], why(default_result())) == ("attgan", "the shapes differ")


def test_a_rigid_move_takes_the_symmetric_method_and_says_so():
    result = run(*RESCAN)
    assert result.report["settings"]["method"] == "symmetric"
    assert any("one patient" in notice for notice in result.report["notices"])
    assert error(result, shifted) < 0.15


@pytest.mark.parametrize("method", ["attgan", "refine", "affine"])
def test_a_named_method_is_never_replaced(method):
    assert run(*RESCAN, method=method, effort=0.2).report["settings"]["method"] == method


def test_a_setting_of_the_refinement_is_not_lost_on_the_symmetric_method():
    result = run(*RESCAN, field_sigma=1.0, effort=0.2)
    assert (result.report["settings"]["method"], why(result)) == ("attgan", "it serves the setting field_sigma")


def test_one_frame_of_reference_is_one_patient_and_is_not_disclosed():
    result = run(*(replace(it, frame_of_reference="1.2.3.4") for it in (FIXED, MOVING)))
    assert why(result) == "one frame of reference"
    assert error(result) < 0.5
    assert "1.2.3.4" not in str(result.report)


def test_progress_never_goes_back_when_the_method_changes():
    shares = []
    register(Inputs(*RESCAN), progress=lambda stage, share: shares.append(share))
    assert shares == sorted(shares)
    assert 0.9 < shares[-1] <= 1


def test_a_tighter_mask_on_a_noisy_rescan_is_no_loss_of_volume(shared_data):
    brain = io.read_volume(shared_data / "brain/1000.nii.gz")
    grid = cubic_grid(brain.grid, 2.5)
    scans = [warp_volume(brain, grid, move).array for move in (shifted, lambda points: points)]
    masks = [ndimage.binary_fill_holes(scan > 0.05 * scan.max()) for scan in scans]
    masks[1] = ndimage.binary_erosion(masks[1])
    noise = np.random.default_rng(0).normal(0, 0.02 * np.percentile(scans[0], 99), (2, *grid.shape))
    result = run(*(Volume(values, grid) for values in (scans + noise) * masks))
    assert result.report["settings"]["method"] == "symmetric"
    assert result.jacobian.array[masks[0]].mean() == pytest.approx(1, abs=0.01)


def test_the_published_recipe_has_no_trial_and_takes_the_gan():
    assert run(preset="published", method="auto").report["settings"]["method"] == "attgan"
