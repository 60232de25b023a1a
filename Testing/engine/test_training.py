"""A training run: its schedule, its cache, and how it survives an interruption."""

import numpy as np
import pytest
import torch

from attgan.errors import Cancelled, InputError
from attgan.geometry import Volume
from attgan.job import no_tick
from attgan.methods import weights
from attgan.training import checkpoint, loop, losses
from attgan.training.cache import Source
from attgan.training.recipe import Recipe
from attgan.training.scans import ScanSet
from attgan.training.schedule import History
from attgan.training.views import View
from engine.trainees import ALONE, GRID, IMAGES, KERNELS, SCANS, SOURCES, make_gan, step


def test_a_checkpoint_restores_the_networks_and_their_optimisers(tmp_path):
    gan, resumed = make_gan(), make_gan()
    step(gan)
    checkpoint.save_checkpoint(tmp_path / "run", gan, History(seconds=5), {}, "scans")
    assert (
        checkpoint.restore(resumed, *checkpoint.read_checkpoint(tmp_path / "run", Recipe(), {}, "scans")).seconds == 5
    )
    for network in (gan, resumed):
        step(network, seed=1)
    torch.testing.assert_close(resumed.state_dict(), gan.state_dict())


def test_an_interrupted_run_resumes_but_not_with_other_settings_or_scans(tmp_path, monkeypatch):
    def interrupt(history):
        raise Cancelled

    monkeypatch.setattr(loop, "_CHECKPOINT_SECONDS", (1e-6, 1e-6))
    model, scans = tmp_path / "model.safetensors", SOURCES[:2]
    with pytest.raises(Cancelled):
        loop.train(scans, model, Recipe(minutes=0.01), ALONE, log=interrupt)
    first = weights.read_tensors(checkpoint.checkpoint_path(model))[1]["history"]["log"]
    with pytest.raises(InputError, match="seed = 0, not 1"):
        loop.train(scans, model, Recipe(minutes=0.01, seed=1), ALONE)
    with pytest.raises(InputError, match="on other scans"):
        loop.train(SOURCES[2:], model, Recipe(minutes=0.01), ALONE)
    assert loop.train(scans, model, Recipe(minutes=0.01), ALONE).log[:1] == first
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"]


def test_a_run_that_diverges_writes_no_model(tmp_path, monkeypatch):
    monkeypatch.setattr(losses, "volume_loss", lambda field, update, kernels: update.mean() * torch.nan)
    with pytest.raises(InputError, match="diverged"):
        loop.train(SOURCES[:2], tmp_path / "model.safetensors", Recipe(minutes=0.01), ALONE)
    assert not list(tmp_path.iterdir())


def test_the_cache_gives_the_same_pairs_until_a_scan_changes(tmp_path):
    def pair(second):
        return next(ScanSet([SOURCES[0], second], Recipe(), KERNELS, tmp_path, no_tick).plain_pairs(0)).images

    first = pair(SOURCES[1])
    assert torch.equal(pair(Source("1", lambda: pytest.fail("a cached scan was read again"))), first)
    assert not torch.equal(pair(SOURCES[2]), first)


def test_the_values_of_labels_reach_training_only_if_they_are_given_a_weight():
    masked = [(image, Volume(labels.array.clip(0, 1), labels.grid)) for image, labels in SCANS[:2]]
    merged = [Source("", lambda scan=scan: scan) for scan in masked]

    def losses_on(sources, **weight):
        scans = ScanSet(sources, Recipe(**weight), KERNELS, None, no_tick)
        return step(make_gan(**weight), scans.draw_pair(2, np.random.default_rng(0)), warm_up=True)

    assert losses_on(SOURCES[:2]) == losses_on(merged)
    assert losses_on(SOURCES[:2], label_weight=1)["label"] > 0


def test_a_label_weight_needs_some_labels_and_then_gives_every_pair_the_same_losses():
    recipe, bare = Recipe(label_weight=1), [Source("", lambda scan=scan: (scan[0], None)) for scan in SCANS]
    with pytest.raises(InputError, match="two scans with labels"):
        ScanSet(bare[:2], recipe, KERNELS, None, no_tick)
    scans, gan = ScanSet([*SOURCES[:2], bare[2]], recipe, KERNELS, None, no_tick), make_gan(label_weight=1)
    rows = [step(gan, scans.draw_pair(3, np.random.default_rng(0)), warm_up=True) for _ in range(3)]
    assert len({tuple(row) for row in rows}) == 1
    assert sum(row["label"] > 0 for row in rows) == 1


def test_a_view_is_shown_in_other_contrasts_and_judged_as_it_is():
    likeness = []
    for seed in range(20):
        finest = View(IMAGES[0], GRID, KERNELS, None, random=np.random.default_rng(seed)).levels[-1]
        assert torch.equal(finest.judged["difference"][0], IMAGES[0])
        likeness.append(np.corrcoef([it[IMAGES[0] > 0.1] for it in (finest.shown["image"][0], IMAGES[0])])[0, 1])
    assert min(likeness) < 0 < 0.9 < np.median(likeness)


def test_the_published_rate_halves_at_40_and_60_percent():
    recipe = Recipe.from_preset("published", minutes=100)
    rates = [History(seconds=60 * minutes).learning_rate(recipe) for minutes in (0, 39, 41, 59, 61, 100)]
    assert rates == [1e-4, 1e-4, 5e-5, 5e-5, 2.5e-5, 2.5e-5]


def test_a_run_stops_early_when_the_held_out_match_has_stopped_rising():
    def finished(matches, preset):
        log = [
            {"minutes": 4 * number, "validation_match": match, "correlation": -number, "discriminator": 1}
            for number, match in enumerate(matches)
        ]
        return History(240 * len(log), 0, 1, 1, log).finished(Recipe.from_preset(preset, minutes=100))

    assert finished([0.5, 0.6, 0.59, 0.58, 0.59], "published")
    assert not finished([0.5, 0.6, 0.59, 0.58, 0.61], "published")
    assert not finished([0.5, 0.6, 0.59, 0.58], "published")
    assert not finished([0.5, 0.6, 0.59, 0.58, 0.59], "default")
