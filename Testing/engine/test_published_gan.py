"""The published recipe of the attentional GAN: one pass of each U-Net, and nothing after it."""

import numpy as np
import pytest
import torch

from attgan.errors import InputError
from attgan.methods import weights
from engine.bent_pair import FIXED, run
from engine.scenes import make_grid, picture, probes


def test_the_field_is_the_first_generators_and_the_inverse_the_seconds(tmp_path):
    tensors, description = weights.read_tensors(weights.PUBLISHED_MODEL)
    for side, voxels in (("0", [1.0, 0, 0]), ("1", [0, 0, 1.5])):  # the network's axes run S, A, R, at 2 mm
        tensors[f"generators.{side}.head.weight"].zero_()
        tensors[f"generators.{side}.head.bias"] = torch.tensor(voxels)
    weights.write_tensors(model := tmp_path / "shifts.safetensors", tensors, description)
    result, points = run(preset="published", linear="none", model=str(model), attention=True), probes(5)
    np.testing.assert_allclose(result.transform.forward(points) - points, [[0, 0, 2]] * 5, atol=1e-4)
    np.testing.assert_allclose(result.transform.inverse(points) - points, [[3, 0, 0]] * 5, atol=1e-4)
    assert result.report["quality"]["inverse_error_mm"] == pytest.approx(13**0.5, abs=1e-3)
    assert "refine" not in result.report["seconds"]
    assert list(result.attention) == ["16 mm", "8 mm", "4 mm", "2 mm"]
    assert all(volume.array.shape == FIXED.array.shape for volume in result.attention.values())


def test_without_the_recipe_a_published_model_gets_a_true_inverse_and_no_folds():
    quality = run(model=str(weights.PUBLISHED_MODEL)).report["quality"]
    assert (quality["folded_cells"], quality["inverse_error_mm"] <= 0.1) == (0, True)


def test_the_recipe_refuses_another_kind_of_model_and_a_thin_stack():
    with pytest.raises(InputError, match="which the published recipe cannot run"):
        run(preset="published", model=str(weights.SHIPPED_MODEL))
    thin = picture(make_grid(np.eye(3), (1.5, 1.5, 1.5), width=(60, 60, 9)))[0]
    with pytest.raises(InputError, match="it needs a volume"):
        run(thin, thin, preset="published")
