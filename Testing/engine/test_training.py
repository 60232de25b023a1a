"""Training learns, plays the adversarial game, survives an interruption and makes a model that registers."""

import numpy as np
import pytest
import torch

from attgan import io, weights
from attgan.cli.main import main
from attgan.errors import Cancelled, InputError
from attgan.job import no_tick
from attgan.kernels import kernels_for
from attgan.kernels.bridge import to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.gan.propose import propose
from attgan.methods.pair import Pair
from attgan.training import checkpoint, loop, losses
from attgan.training.gan import Gan
from attgan.training.recipe import Recipe
from engine.scenes import bend, make_grid, picture, read_report, register_files, smooth_field

KERNELS = kernels_for(torch.device("cpu"))
GRID = make_grid(np.eye(3), (2, 2, 2), width=56)
IMAGES = torch.stack([to_tensor(picture(GRID, bend)[0].array), to_tensor(picture(GRID)[0].array)]) / 1000
SCANS = [picture(GRID, lambda points, n=n: points + np.sin(points[..., [1, 2, 0]] / 7 + n)) for n in range(4)]


@pytest.fixture
def gan():
    torch.manual_seed(0)
    return Gan(Recipe(), GRID, KERNELS)


def test_the_warm_up_learns_to_register(gan):
    pair, start = Pair.on_one_grid(*IMAGES, GRID, KERNELS), Estimate(np.eye(4))
    for seed in range(15):
        gan.warm_up_step(IMAGES, np.random.default_rng(seed))
    learnt = propose(pair, start, no_tick, generator=gan.generators[0], levels=pair.levels)
    assert pair.levels[-1].match(learnt) > pair.levels[-1].match(start) + 0.2


def test_an_adversarial_step_moves_all_four_networks(gan):
    before = {name: tensor.clone() for name, tensor in gan.state_dict().items()}
    figures = gan.adversarial_step(IMAGES, np.random.default_rng(0))
    assert {"correlation", "cycle", "adversarial", "discriminator"} <= set(figures)
    moved = {tuple(name.split(".")[:2]) for name, tensor in gan.state_dict().items() if (tensor != before[name]).any()}
    assert moved == {(kind, side) for kind in ("generators", "discriminators") for side in "01"}


@pytest.mark.parametrize("loss", ["cycle", "adversarial"])
def test_the_cycle_and_adversarial_losses_reach_both_generators(loss):
    gradients = []
    for weight in (0.0, 1.0):
        torch.manual_seed(0)
        gan = Gan(Recipe(**{f"{loss}_weight": weight}), GRID, KERNELS)
        gan.load_state_dict(weights.read_tensors(weights.SHIPPED_MODEL)[0])
        gan.adversarial_step(IMAGES, np.random.default_rng(0))
        gradients.append([generator.head.weight.grad for generator in gan.generators])
    assert not any(map(torch.allclose, *gradients))


@pytest.mark.parametrize("name", ["correlation", "bending", "volume"])
def test_each_hand_made_gradient_predicts_how_its_loss_changes(name):
    field = to_tensor(smooth_field(GRID.shape, 0, 0.25))
    field *= to_tensor(np.einsum("i,j,k->ijk", *[np.hanning(size) for size in GRID.shape]))

    def loss(update):
        moved = KERNELS.compose(field, update.detach())
        if name != "correlation":
            return getattr(losses, f"{name}_loss")(moved, update, KERNELS)
        warped = losses.tie_to_update(KERNELS.warp(IMAGES[1], moved), update, KERNELS)
        return losses.correlation_loss(IMAGES[0], warped, KERNELS)

    loss(still := torch.zeros_like(field, requires_grad=True)).backward()
    step = still.grad * 0.02 / still.grad.abs().max()
    assert (loss(step) - loss(-step)).item() / 2 == pytest.approx((still.grad * step).sum().item(), rel=0.25)


def test_a_checkpoint_restores_the_networks_and_their_optimisers(gan, tmp_path):
    gan.adversarial_step(IMAGES, np.random.default_rng(0))
    checkpoint.save_checkpoint(tmp_path / "run", gan, checkpoint.History(seconds=5), {})
    resumed = Gan(Recipe(), GRID, KERNELS)
    assert checkpoint.load_checkpoint(tmp_path / "run", resumed, {}).seconds == 5
    for network in (gan, resumed):
        network.adversarial_step(IMAGES, np.random.default_rng(1))
    torch.testing.assert_close(resumed.state_dict(), gan.state_dict())


def test_an_interrupted_run_resumes_but_not_with_other_settings(tmp_path, monkeypatch):
    def interrupt(figures):
        raise Cancelled

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", 1e-6)
    model = tmp_path / "model.safetensors"
    with pytest.raises(Cancelled):
        loop.train(SCANS, model, Recipe(minutes=0.01), log=interrupt)
    first = weights.read_tensors(checkpoint.checkpoint_path(model))[1]["history"]["log"]
    with pytest.raises(InputError, match="seed = 0, not 1"):
        loop.train(SCANS, model, Recipe(minutes=0.01, seed=1))
    assert loop.train(SCANS, model, Recipe(minutes=0.01)).log[:1] == first
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


def test_a_run_that_diverges_writes_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(losses, "volume_loss", lambda field, update, kernels: update.mean() * torch.nan)
    with pytest.raises(InputError, match="diverged"):
        loop.train(SCANS, tmp_path / "model.safetensors", Recipe(minutes=0.01))
    assert not list(tmp_path.iterdir())


def test_the_command_makes_a_model_that_registers_and_names_no_scan(tmp_path):
    for number, (image, labels) in enumerate(SCANS):
        io.write_volume(image, tmp_path / f"Doe{number}.nii.gz")
        io.write_volume(labels, tmp_path / f"Doe{number}_labels.nrrd")
    model = tmp_path / "model.safetensors"
    command = ["train", str(tmp_path), "-o", str(model), "--minutes", "0.02", "--validation-share", "0.5"]
    assert main(command) == 0
    assert main(command) == 2
    description = weights.read_tensors(model)[1]
    assert description["training_data"] == {"scans": 2, "held_out": 2, "credit": ""}
    assert "validation_match" in description["history"]["log"][-1]
    assert "Doe" not in str(description)
    out = register_files(tmp_path / "pair", SCANS[0][0], SCANS[1][0], "--model", model)
    assert read_report(out)["settings"]["model"] == "model.safetensors"


def test_the_shipped_model_had_twenty_minutes_of_adversarial_training_and_gives_credit():
    description = weights.read_tensors(weights.SHIPPED_MODEL)[1]
    assert description["history"]["adversarial_seconds"] >= 20 * 60
    assert "IXI" in description["training_data"]["credit"]
    assert weights.SHIPPED_MODEL.stat().st_size < 10e6
