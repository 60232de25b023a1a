"""The pipeline on arrays: its methods, its guards, and images that are not tidy."""

import numpy as np
import pytest
import torch
from scipy.spatial.transform import Rotation

from attgan import kernels, pipeline, weights
from attgan.errors import Cancelled, InputError
from attgan.geometry import Volume
from attgan.job import Inputs
from attgan.pipeline import register
from attgan.settings import Settings
from engine.scenes import bend, make_grid, picture, probes

GRID = make_grid(np.eye(3), (1.5, 1.5, 1.5))
FIXED, MOVING = picture(GRID, bend)[0], picture(GRID)[0]


def run(fixed=FIXED, moving=MOVING, **settings):
    return register(Inputs(fixed, moving), Settings.from_preset(**settings))


def error(result, truth=bend, points=None):
    points = probes() if points is None else points
    return np.linalg.norm(result.transform.forward(points) - truth(points), axis=1).mean()


@pytest.fixture(scope="module")
def default():
    return run()


def test_each_stage_improves_on_the_one_before(default):
    rigid, affine, generator = run(method="rigid"), run(method="affine"), run(refine=False)
    assert (generator.report["generator"], default.report["generator"]) == ("used", "used")
    assert error(rigid) > error(affine) > error(generator)
    assert error(affine) > 1.5 * error(default)
    assert "refine" not in generator.report["seconds"]
    assert default.report["warnings"] == []
    rotation = rigid.transform.forward.linear[:3, :3]
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-9)
    assert affine.transform.forward.field is None


def test_without_numba_the_torch_kernels_give_the_same_result(default, monkeypatch):
    monkeypatch.setattr(kernels, "find_spec", lambda name: None)
    result = run()
    assert (result.report["kernels"], default.report["kernels"]) == ("torch", "numba")
    assert error(result, default.transform.forward) < 0.02


def test_the_engine_needs_no_numpy_support_in_torch(default, monkeypatch):
    for owner, name in ((torch, "from_numpy"), (torch.Tensor, "numpy"), (torch.Tensor, "__array__")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("torch was asked for numpy"))
    assert error(run(), default.transform.forward) == 0


def test_a_gpu_that_fails_leaves_the_work_to_the_cpu(default, monkeypatch):
    def broken_on_cuda(device):
        if device.type == "cuda":
            raise torch.cuda.OutOfMemoryError("CUDA out of memory")
        return kernels.kernels_for(device)

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(pipeline, "kernels_for", broken_on_cuda)
    result = run()
    assert result.report["device"] == "cpu"
    assert result.report["warnings"] == ["The GPU failed, so this ran on the CPU: CUDA out of memory"]
    assert error(result, default.transform.forward) < 0.02


def test_a_proposal_that_matches_worse_is_dropped(tmp_path):
    tensors, description = weights.read_tensors(weights.SHIPPED_MODEL)
    tensors["generators.0.head.bias"] += 3
    weights.write_tensors(tmp_path / "bad.safetensors", tensors, description)
    result = run(model=str(tmp_path / "bad.safetensors"))
    assert result.report["generator"] == "dropped"
    assert "dropped" in result.report["warnings"][0]
    assert result.report["settings"]["model"] == "bad.safetensors"
    assert error(result, run(method="refine").transform.forward) == 0


@pytest.mark.parametrize(("scale", "offset"), [(1000, 0), (1, -1024), (0.001, 0)])
def test_the_units_of_intensity_do_not_matter(default, scale, offset):
    result = run(moving=Volume(MOVING.array * np.float32(scale) + offset, GRID))
    assert error(result, default.transform.forward) < 0.02
    np.testing.assert_allclose((result.warped.array - offset) / scale, default.warped.array, atol=25)


def test_a_hot_voxel_and_missing_voxels_do_not_matter(default):
    array = MOVING.array.copy()
    array[:3], array[20, 20, 5] = np.nan, 1e7
    result = run(moving=Volume(array, GRID))
    assert error(result, default.transform.forward) < 0.1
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
        assert any("match poorly" in warning for warning in run(moving=noise, method=method).report["warnings"])


@pytest.mark.parametrize("value", [0, 7, np.nan])
def test_a_blank_image_is_refused_by_name(value):
    with pytest.raises(InputError, match="scan 2 is blank"):
        run(moving=Volume(np.full(GRID.shape, value, np.float32), GRID, "scan 2"))


def test_labels_never_steer_and_inputs_never_change(default):
    before = FIXED.array.copy(), MOVING.array.copy()
    target = picture(GRID, bend)[1]
    result = register(Inputs(FIXED, MOVING, picture(GRID)[1], target))
    assert error(result, default.transform.forward) == 0
    masks = [(target.array == label, result.labels.array == label) for label in (1, 2, 3, 4)]
    dice = np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in masks])
    assert result.report["quality"]["dice"] == pytest.approx(dice)
    np.testing.assert_array_equal(before, (FIXED.array, MOVING.array))


def test_progress_only_rises_and_can_cancel():
    seen = []
    register(Inputs(FIXED, MOVING), progress=lambda stage, share: seen.append(share))
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)

    def cancel(stage, share):
        if stage == "Refining":
            raise Cancelled

    with pytest.raises(Cancelled):
        register(Inputs(FIXED, MOVING), progress=cancel)
