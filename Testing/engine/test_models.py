"""The shipped models, and the files of earlier releases."""

import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import save_file

from attgan.errors import InputError
from attgan.geometry import Mapping, Volume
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


@pytest.mark.parametrize(
    ("version", "then"),
    [
        (1, [[3.35, -7.675, -7.899], [-7.185, 5.189, 8.068], [4.367, 2.787, 2.144]]),
        (2, [[3.431, -7.606, -7.853], [-7.078, 5.18, 8.095], [4.386, 2.893, 2.168]]),
    ],
)
def test_a_model_of_an_earlier_format_gives_the_field_that_it_gave_then(version, then):
    aligned_then = np.eye(4)
    aligned_then[:3] = [
        [1.00208, 0.07233, -0.00309, 1.42912],
        [0.00182, 1.00219, 0.08845, -1.97077],
        [0.10365, 0.01206, 1.00239, 1.0066],
    ]
    settings = Settings(model=str(STORED / f"format-{version}.safetensors"), refine=False, linear="none")
    result = register(Inputs(FIXED, MOVING, initial=Mapping(aligned_then)), settings)
    np.testing.assert_allclose(result.transform.forward(probes(3)), then, atol=0.01)


@pytest.mark.parametrize("version", [1, 2])
def test_a_checkpoint_of_an_earlier_format_resumes_with_one_generator_for_both_ways(tmp_path, version):
    model, gan = tmp_path / "model.safetensors", make_gan()
    shutil.copy(STORED / f"format-{version}.safetensors.checkpoint", checkpoint.checkpoint_path(model))
    tensors, description = weights.read_tensors(checkpoint.checkpoint_path(model))
    assert description["format_version"] == version
    checkpoint.restore(gan, tensors, description)
    checkpoint.save_checkpoint(tmp_path / "again", gan, checkpoint.History(), {}, "")
    kept = weights.read_tensors(tmp_path / "again")[0]
    count = len(weights.with_prefix(tensors, "generators.0."))
    of_the_second = ("generators.1.", *(f"optimisers.0.{place}." for place in range(count, 2 * count)))
    for name, tensor in tensors.items():
        assert name.startswith(of_the_second) or torch.equal(kept[name][tuple(map(slice, tensor.shape))], tensor)
    log = description["history"]["log"]
    recipe = Recipe(minutes=0.01, warm_up=description["recipe"]["warm_up"])
    assert loop.train(SOURCES[:2], model, recipe, ALONE).log[: len(log)] == log


def test_a_model_of_one_contrast_is_not_used_on_two():
    inverted = Volume(MOVING.array.max() - MOVING.array, MOVING.grid)
    report = run(moving=inverted, model=str(STORED / "format-2.safetensors"), refine=False).report
    assert report["generator"] == "skipped"


def test_a_file_without_a_generator_is_refused_by_name():
    with pytest.raises(InputError, match=r"perception-3d\.safetensors: this model holds no generator"):
        run(model=str(weights.SHIPPED / "perception-3d.safetensors"))


@pytest.mark.parametrize("description", ["[" * 100_000, '{"format_version": Infinity}'], ids=["nested", "infinite"])
def test_a_description_that_cannot_be_read_is_refused(tmp_path, description):
    save_file({"a": np.zeros(1)}, tmp_path / "model.safetensors", {"attgan": description})
    with pytest.raises(InputError, match="lacks attgan's description"):
        weights.read_tensors(tmp_path / "model.safetensors")
