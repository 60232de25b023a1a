"""The shipped models, and the files of earlier releases."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from attgan.errors import InputError
from attgan.geometry import Mapping
from attgan.job import Inputs
from attgan.methods import weights
from attgan.pipeline import register
from attgan.settings import Settings
from attgan.training import checkpoint, loop
from attgan.training.recipe import Recipe
from engine.bent_pair import FIXED, MOVING, run
from engine.scenes import probes
from engine.trainees import ALONE, SOURCES, make_gan

STORED = Path(__file__).parent / "stored"


def test_the_shipped_models_are_small_and_give_credit():
    shipped = list(weights.SHIPPED.glob("*.safetensors"))
    assert len(shipped) == 4
    assert sum(path.stat().st_size for path in shipped) < 10e6
    for path in shipped:
        assert "CC BY-SA 3.0" in weights.read_tensors(path)[1]["training_data"]["credit"]


def test_the_default_model_had_twenty_minutes_with_all_four_losses():
    history = weights.read_tensors(weights.SHIPPED_MODEL)[1]["history"]
    assert history["adversarial_seconds"] >= 20 * 60
    assert {"correlation", "perceptual", "cycle", "adversarial"} <= set(history["log"][-1])


def test_a_model_of_format_1_gives_the_field_that_it_gave_then():
    aligned_then = np.eye(4)
    aligned_then[:3] = [
        [1.00208, 0.07233, -0.00309, 1.42912],
        [0.00182, 1.00219, 0.08845, -1.97077],
        [0.10365, 0.01206, 1.00239, 1.0066],
    ]
    settings = Settings(model=str(STORED / "format-1.safetensors"), refine=False, linear="none")
    result = register(Inputs(FIXED, MOVING, initial=Mapping(aligned_then)), settings)
    then = [[3.35, -7.675, -7.899], [-7.185, 5.189, 8.068], [4.367, 2.787, 2.144]]
    np.testing.assert_allclose(result.transform.forward(probes(3)), then, atol=0.01)


def test_a_checkpoint_of_format_1_resumes_with_all_that_it_held(tmp_path):
    model, gan = tmp_path / "model.safetensors", make_gan()
    shutil.copy(STORED / "format-1.safetensors.checkpoint", checkpoint.checkpoint_path(model))
    tensors, description = weights.read_tensors(checkpoint.checkpoint_path(model))
    assert description["format_version"] == 1
    checkpoint.restore(gan, tensors, description)
    checkpoint.save_checkpoint(tmp_path / "again", gan, checkpoint.History(), {}, "")
    for name, tensor in weights.read_tensors(tmp_path / "again")[0].items():
        assert torch.equal(tensor[tuple(map(slice, tensors[name].shape))], tensors.pop(name))
    assert not tensors
    log = description["history"]["log"]
    assert loop.train(SOURCES[:2], model, Recipe(minutes=0.01), ALONE).log[: len(log)] == log


def test_a_file_without_a_generator_is_refused_by_name():
    with pytest.raises(InputError, match=r"perception-3d\.safetensors: this model holds no generator"):
        run(model=str(weights.SHIPPED / "perception-3d.safetensors"))


@pytest.mark.parametrize("description", ["[" * 100_000, '{"format_version": Infinity}'], ids=["nested", "infinite"])
def test_a_description_that_cannot_be_read_is_refused(tmp_path, description):
    save_file({"a": np.zeros(1)}, tmp_path / "model.safetensors", {"attgan": description})
    with pytest.raises(InputError, match="lacks attgan's description"):
        weights.read_tensors(tmp_path / "model.safetensors")
