"""The pipeline on arrays: its methods and its guards."""

import sys

import numpy as np
import pytest
import torch

from attgan.errors import Cancelled, InputError
from attgan.job import Inputs
from attgan.methods import weights
from attgan.pipeline import register
from attgan.pipeline.cine import register_cine
from engine.bent_pair import FIXED, GRID, MOVING, default_result, error, run
from engine.known_cine import HEART
from engine.scenes import bend, picture


def test_each_stage_improves_on_the_one_before():
    rigid, affine, generator = run(method="rigid"), run(method="affine"), run(refine=False)
    assert (generator.report["generator"], default_result().report["generator"]) == ("used", "used")
    assert error(rigid) > error(affine) > error(generator)
    assert error(affine) > 1.5 * error(default_result())
    assert "refine" not in generator.report["seconds"]
    assert default_result().report["warnings"] == []
    rotation = rigid.transform.forward.linear[:3, :3]
    np.testing.assert_allclose(rotation @ rotation.T, np.eye(3), atol=1e-9)
    assert affine.transform.forward.field is None


def test_without_numba_the_torch_kernels_give_the_same_result(monkeypatch):
    monkeypatch.setitem(sys.modules, "attgan.kernels.fused", None)
    result = run()
    assert (result.report["kernels"], default_result().report["kernels"]) == ("torch", "numba")
    assert error(result, default_result().transform.forward) < 0.02


@pytest.mark.parametrize("with_numba", [True, False])
def test_the_engine_needs_no_numpy_support_in_torch(monkeypatch, with_numba):
    """torch 2.2 has none beside NumPy 2, as in Slicer on macOS, where Numba may be absent too."""
    expected = default_result().transform.forward
    if not with_numba:
        monkeypatch.setitem(sys.modules, "attgan.kernels.fused", None)
    for owner, name in ((torch, "from_numpy"), (torch.Tensor, "numpy"), (torch.Tensor, "__array__")):
        monkeypatch.setattr(owner, name, lambda *_, **__: pytest.fail("torch was asked for numpy"))
    assert error(run(attention=True), expected) <= (0 if with_numba else 0.02)
    assert register_cine(HEART.cine).report["quality"]["folded_cells"] == 0


def test_a_proposal_that_matches_worse_is_dropped(tmp_path):
    tensors, description = weights.read_tensors(weights.SHIPPED_MODEL)
    tensors["generators.0.head.bias"] += 3
    weights.write_tensors(tmp_path / "bad.safetensors", tensors, description)
    result = run(model=str(tmp_path / "bad.safetensors"))
    assert result.report["generator"] == "dropped"
    assert "failed its check" in result.report["warnings"][0]
    assert result.report["settings"]["model"] == "bad.safetensors"
    assert error(result, run(method="refine").transform.forward) == 0


def test_labels_never_steer_and_inputs_never_change():
    before = FIXED.array.copy(), MOVING.array.copy()
    target = picture(GRID, bend)[1]
    result = register(Inputs(FIXED, MOVING, picture(GRID)[1], target))
    assert error(result, default_result().transform.forward) == 0
    masks = [(target.array == label, result.labels.array == label) for label in (1, 2, 3, 4)]
    dice = np.mean([2 * (a & b).sum() / (a.sum() + b.sum()) for a, b in masks])
    assert result.report["quality"]["dice"] == pytest.approx(dice)
    np.testing.assert_array_equal(before, (FIXED.array, MOVING.array))


def test_an_image_registered_to_itself_does_not_move():
    result = run(MOVING, MOVING)
    assert error(result, lambda points: points) < 0.001
    np.testing.assert_allclose(result.jacobian.array, 1, atol=0.001)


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


def test_the_affine_is_not_trapped_by_a_turn_that_mimics_a_shear():
    shear = np.array([[1.05, 0.18, 0], [0, 1, 0.18], [0.18, 0, 0.95]])
    moving = picture(GRID, lambda points: points @ shear.T)[0]
    result = run(picture(GRID)[0], moving, method="affine")
    assert error(result, lambda points: points @ np.linalg.inv(shear).T) < 0.2


@pytest.mark.parametrize("role", ["fixed", "moving_labels"])
def test_an_image_that_is_no_volume_is_refused_by_its_role(role):
    with pytest.raises(InputError, match=f"{role} must be a Volume here, not of type ndarray"):
        register(Inputs(**{"fixed": FIXED, "moving": MOVING, role: FIXED.array}))


def test_a_run_leaves_the_callers_random_numbers_alone():
    before = torch.get_rng_state()
    run(refine=False)
    assert torch.equal(torch.get_rng_state(), before)


@pytest.mark.parametrize("method", ["attgan", "fcnet"])
def test_the_state_that_a_script_put_torch_in_changes_nothing(method):
    expected = run(method=method, effort=0.1).transform.forward
    torch.set_default_dtype(torch.float64)
    try:
        with torch.inference_mode():
            assert error(run(method=method, effort=0.1), expected) == 0
        assert torch.get_default_dtype() == torch.float64
    finally:
        torch.set_default_dtype(torch.float32)
