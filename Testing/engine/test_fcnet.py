"""FCNet on generated pairs and cines whose motion is known."""

import functools
from dataclasses import replace

import numpy as np
import pytest
import torch

from attgan.errors import Cancelled, InputError
from attgan.geometry import Grid, Volume
from attgan.heart.phantom import contracting_heart
from attgan.images.cine import Cine
from attgan.images.resample import warp_volume
from attgan.job import Inputs, no_tick
from attgan.kernels import Kernels
from attgan.methods.fcnet import fit, published, recipe
from attgan.methods.fcnet.frames import FrameSeries, Region
from attgan.pipeline import register
from attgan.pipeline.cine import register_cine
from attgan.settings import Settings
from attgan.transforms.jacobian import LEAST_JACOBIAN, least_determinant
from engine.bent_pair import error, run
from engine.scenes import ORIENTATIONS, bend, make_grid, picture, probes

CARDIAC = Settings.from_preset("cardiac")


@functools.cache
def heart(**options):
    """End-diastole is frame 2 and end-systole frame 5, of 8. There is no twist, which no image would show."""
    return contracting_heart(
        **{"frames": 8, "shape": (3, 96, 96), "end_diastole": 2, "twist_degrees": 0, "noise": 0.02, "breath_hold_mm": 5}
        | options
    )


@functools.cache
def motion(reference):
    return register_cine(heart().cine, reference)


def wall_error(mapping, frame, reference, truth=None):
    truth = truth or heart()
    wall = truth.cine.grid.points()[truth.outlines[frame][0].array == truth.roles.myocardium]
    return np.linalg.norm(mapping(wall) - truth.motion(reference).transforms[frame].forward(wall), axis=1).mean()


def assert_sound(transform, quality):
    for mapping in (transform.forward, transform.inverse):
        assert least_determinant(mapping.field.steps).min() >= LEAST_JACOBIAN
    assert (quality["folded_cells"], quality["inverse_folded_cells"], quality["inverse_error_mm"] < 0.1) == (0, 0, True)


def in_plane_bend(points):
    return points + 1.5 * np.sin(points[..., [1, 0, 2]] / 7) * (1, 1, 0)


def test_an_isotropic_pair_is_registered_in_3d():
    result = run(method="fcnet")
    assert error(result) < 0.35
    assert_sound(result.transform, result.report["quality"])


@pytest.mark.parametrize("sizes", [(64, 64, 1), (64, 64, 3), (61, 47, 2)], ids=str)
@pytest.mark.parametrize("preset", ["cardiac", "general"])
def test_a_slice_or_a_thin_stack_is_registered_within_its_slices(sizes, preset):
    grid = make_grid(np.eye(3), (1, 1, 10), np.multiply(sizes, (1, 1, 10)))
    result = run(picture(grid, in_plane_bend)[0], picture(grid)[0], preset=preset, method="fcnet")
    on_a_slice = probes() * (1, 1, 0) + (0, 0, 5 if sizes[2] == 2 else 0)
    assert error(result, in_plane_bend, on_a_slice) < 0.4
    assert_sound(result.transform, result.report["quality"])


def test_stacks_on_unlike_grids_are_registered_after_the_linear_stage():
    fixed = picture(make_grid(*ORIENTATIONS["oblique"]), lambda points: points + np.array([3, -2, 2]))[0]
    result = run(fixed, picture(make_grid(*ORIENTATIONS["LPS"]))[0], method="fcnet")
    assert error(result, lambda points: points + np.array([3, -2, 2])) < 0.3


def test_a_masked_lesion_drives_nothing():
    cine, results = heart().cine, []
    lesion = np.linalg.norm(cine.grid.points()[..., :2] - (20, 20), axis=-1) < 8
    for value in (0, 5000):
        fixed = Volume(np.where(lesion, value, cine.frames[5]), cine.grid)
        results.append(register(Inputs(fixed, cine.frame(2), fixed_ignore=Volume(lesion, cine.grid)), CARDIAC))
    np.testing.assert_array_equal(*(result.transform.forward.field.steps for result in results))
    assert wall_error(results[0].transform.forward, 5, 2) < 1


@pytest.mark.parametrize("reference", [2, 5, 7])
def test_every_frame_is_led_to_any_reference_within_its_slices_and_without_drift(reference):
    found = motion(reference)
    assert (len(found.transforms), found.reference, found.report["warnings"]) == (8, reference, [])
    errors = [wall_error(transform.forward, frame, reference) for frame, transform in enumerate(found.transforms)]
    assert errors[reference] == 0
    assert max(errors) < 1 < 5 < wall_error(lambda points: points, 5, 2)
    assert errors[reference - 1] < 0.45, "the frame that is furthest round the cycle"
    for transform in found.transforms:
        assert_sound(transform, found.report["quality"])
        assert not transform.forward.field.steps[0].any()


def test_only_the_moving_region_is_registered_and_the_field_fades_out_at_its_edge():
    truth = heart(shape=(2, 230, 200), frames=4, end_diastole=0)
    forward = register_cine(truth.cine).transforms[2].forward
    assert wall_error(forward, 2, 0, truth) < 1
    assert np.prod(forward.field.grid.shape) < 0.5 * np.prod(truth.cine.grid.shape)
    lengths = np.linalg.norm(forward.displacement(truth.cine.grid), axis=-1)
    outside = ~forward.field.grid.contains(truth.cine.grid.points())
    assert not lengths[outside].any()
    assert np.abs(forward.field.steps[:, :, [2, -3]]).max() < 0.01 * np.abs(forward.field.steps).max()


def test_the_order_of_the_axes_does_not_change_the_motion():
    cine, order = heart().cine, [1, 2, 0]
    grid = Grid(tuple(cine.grid.shape[axis] for axis in order), cine.grid.index_to_world[:, [*order, 3]])
    turned = register_cine(Cine(cine.frames.transpose(0, 2, 3, 1), grid, cine.times), 2).transforms[5].forward
    expected = motion(2).transforms[5].forward.displacement(cine.grid).transpose(*order, 3)
    np.testing.assert_allclose(turned.displacement(grid), expected, atol=1e-4)


def test_a_sequence_of_volumes_moves_in_3d():
    grid, shares = make_grid(np.eye(3), (1.75, 1.75, 1.75)), [0, 0.5, 1, 0.5]
    truths = [lambda points, share=share: points + share * (bend(points) - points) for share in shares]
    found = register_cine(Cine(np.stack([picture(grid, truth)[0].array for truth in truths]), grid, np.arange(4)))
    assert not found.report["by_slice"]
    for transform, truth in zip(found.transforms, truths, strict=True):
        assert np.linalg.norm(transform.forward(probes()) - truth(probes()), axis=1).mean() < 0.5
        assert_sound(transform, found.report["quality"])


def test_units_missing_voxels_and_a_second_run_change_little_or_nothing():
    cine, steps = heart().cine, motion(2).transforms[5].forward.field.steps
    np.testing.assert_array_equal(register_cine(cine, 2).transforms[5].forward.field.steps, steps)
    frames = cine.frames * 1000.0 - 1024
    frames[3, :, :5] = np.nan
    assert wall_error(register_cine(Cine(frames, cine.grid, cine.times), 2).transforms[5].forward, 5, 2) < 1


@pytest.mark.parametrize(("frame", "value"), [(5, 0), (5, np.nan), (2, 0)], ids=["zero", "NaN", "of the reference"])
def test_a_lost_image_is_named_and_spoils_no_other(frame, value):
    cine = heart().cine
    frames = cine.frames.astype(float)
    frames[frame, 1] = value
    found = register_cine(Cine(frames, cine.grid, cine.times), 2)
    assert [it.split(" is blank")[0] for it in found.report["warnings"]] == [f"Slice 1 of frame {frame}"]
    assert max(wall_error(found.transforms[it].forward, it, 2) for it in (4, 6)) < 1


def test_a_cine_that_does_not_move_gives_no_motion_and_one_of_noise_a_warning():
    cine = heart().cine
    still = register_cine(Cine(cine.frames[[0, 0, 0]], cine.grid, cine.times[:3]))
    assert max(np.abs(transform.forward.field.steps).max() for transform in still.transforms) < 0.1
    noise = np.random.default_rng(0).random((3, *cine.grid.shape))
    assert (
        "matches the reference poorly" in register_cine(Cine(noise, cine.grid, cine.times[:3])).report["warnings"][-1]
    )


def test_a_cine_that_cannot_be_used_is_refused(monkeypatch):
    cine = heart().cine
    blank = Cine(cine.frames * (np.arange(8) != 4)[:, None, None, None], cine.grid, cine.times)
    for given, reference, words in (
        (cine, 8, "the frames 0 to 7"),
        (Cine(cine.frames[:1], cine.grid, cine.times[:1]), 0, "only one frame"),
        (blank, 0, "frame 4 of the cine is blank"),
    ):
        with pytest.raises(InputError, match=words):
            register_cine(given, reference)
    with pytest.raises(InputError, match="choose attgan or fcnet"):
        run(preset="published", method="refine")
    monkeypatch.setattr("attgan.pipeline.cine.MOST_VOXELS", 1000)
    with pytest.raises(InputError, match="over 1,000 voxels"):
        register_cine(cine)


def test_progress_only_rises_and_can_cancel():
    shares = []

    def progress(stage, share):
        shares.append(share)
        if share > 0.5:
            raise Cancelled

    with pytest.raises(Cancelled):
        register_cine(heart().cine, progress=progress)
    assert (shares == sorted(shares), len(shares) > 50, shares[-1] < 0.55) == (True, True, True)


@pytest.mark.parametrize("difference", ["squared", "absolute"])
def test_the_published_recipe_composes_its_fields_to_the_reference_and_reports_their_folds(difference, monkeypatch):
    monkeypatch.setattr(published, "STEPS", 400)
    truth = heart(shape=(1, 48, 48), spacing=(10, 3.2, 3.2))
    found = register_cine(truth.cine, 2, Settings.from_preset("published", difference=difference))
    quality, grid, forward = found.report["quality"], truth.cine.grid, found.transforms[5].forward
    pulled = warp_volume(truth.cine.frame(2), grid, forward).array
    assert (
        np.abs(pulled - truth.cine.frames[5]).mean() < 0.6 * np.abs(truth.cine.frames[2] - truth.cine.frames[5]).mean()
    )
    folds = sum(int((least_determinant(transform.forward.field.steps) <= 0).sum()) for transform in found.transforms)
    assert quality["folded_cells"] == folds > 0
    assert (quality["repaired_voxels"], any("folds in" in warning for warning in found.report["warnings"])) == (0, True)


@pytest.mark.parametrize("shape", [(2, 16, 18), (1, 12, 14, 16)], ids=["slices", "volume"])
def test_fitting_stays_on_its_device(shape, monkeypatch):
    """A tensor on the meta device refuses to meet one on the CPU, as one on a GPU does."""
    monkeypatch.setattr(published, "STEPS", 1)
    kernels, frames = Kernels(torch.device("meta")), torch.empty(3, *shape, device="meta")
    region = Region(tuple(map(slice, shape[1:])), tuple(map(np.ones, shape[1:])))
    series = FrameSeries(frames, frames[0], 1, Grid(shape[-3:], np.eye(4)), region, np.ones(len(shape) - 1))
    assert fit.fit(series, replace(recipe.SLICES, levels=((2, 1), (1, 1))), kernels, no_tick)(0).is_meta
    if series.by_slice:
        assert published.fit_published(series, CARDIAC, kernels, no_tick)(0).is_meta


def test_the_torch_kernels_find_the_same_motion(monkeypatch):
    monkeypatch.setattr("attgan.pipeline.fallback.kernels_for", Kernels)
    cine = heart(shape=(1, 96, 96)).cine
    ours = register(Inputs(cine.frame(5), cine.frame(2)), CARDIAC)
    assert ours.report["kernels"] == "torch"
    assert wall_error(ours.transform.forward, 5, 2, heart(shape=(1, 96, 96))) < 1
