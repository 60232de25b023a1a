"""The training run: a warm-up of one generator, then the whole GAN, on a schedule set by the clock."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Iterable
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from attgan.devices import choose_device
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.job import Progress, no_progress, no_tick
from attgan.kernels import kernels_for
from attgan.methods.estimate import Estimate
from attgan.methods.gan.propose import propose
from attgan.methods.pair import Pair
from attgan.training import checkpoint
from attgan.training.checkpoint import History
from attgan.training.gan import Gan
from attgan.training.recipe import Recipe
from attgan.training.scans import ScanSet

_CHECKPOINT_SECONDS = 120
_RAMP_STEPS = 20


def train(
    volumes: Iterable[tuple[Volume, Volume | None]],
    model: Path,
    recipe: Recipe,
    progress: Progress = no_progress,
    log: Callable[[dict[str, float]], None] = lambda figures: None,
) -> History:
    """Train on (image, labels or None) and write `model`. A checkpoint beside it is resumed, and removed at the end."""
    saved = checkpoint.checkpoint_path(model)
    if saved.exists():
        checkpoint.check_resumable(saved, asdict(recipe))
    scans = ScanSet(volumes, recipe.spacing, kernels_for(choose_device(recipe.device)))
    if len(scans.scans) < 2:
        raise InputError("training needs at least two scans")
    held_out = int(len(scans.scans) * recipe.validation_share)
    count = len(scans.scans) - (held_out if held_out >= 2 else 0)  # validation needs a pair
    # No file names: they often name patients, and models get passed around.
    data = {"scans": count, "held_out": len(scans.scans) - count, "credit": recipe.credit}

    torch.manual_seed(recipe.seed)
    gan = Gan(recipe, scans.grid, scans.kernels)
    history = checkpoint.load_checkpoint(saved, gan, data) if saved.exists() else History()
    while not _finished(history, recipe):
        steps, until = [], history.seconds + _CHECKPOINT_SECONDS
        while history.seconds < until and not _finished(history, recipe):
            steps.append(_step(gan, scans, count, history, progress))
        means = {name: float(np.mean([step[name] for step in steps if name in step])) for name in steps[-1]}
        history.log.append({"minutes": history.seconds / 60, **means, **_validate(gan, scans, count)})
        checkpoint.save_checkpoint(saved, gan, history, data)
        log(history.log[-1])
    checkpoint.save_model(model, gan, history, data)
    saved.unlink()
    return history


def _finished(history: History, recipe: Recipe) -> bool:
    return history.seconds >= 60 * recipe.minutes and history.adversarial_steps > 0


def _step(gan: Gan, scans: ScanSet, count: int, history: History, progress: Progress) -> dict[str, float]:
    recipe, number = gan.recipe, history.warm_up_steps + history.adversarial_steps
    share = min(history.seconds / (60 * recipe.minutes), 1)
    warming_up = share < recipe.warm_up and not history.adversarial_steps
    progress("Warming up" if warming_up else "Training the GAN", share)
    started, random = time.monotonic(), np.random.default_rng([recipe.seed, number])
    ramp = min(((history.warm_up_steps if warming_up else history.adversarial_steps) + 1) / _RAMP_STEPS, 1)
    gan.set_learning_rate(recipe.learning_rate * ramp * (0.51 + 0.49 * math.cos(math.pi * share)))
    images = scans.draw_pair(count, random)
    if warming_up:
        figures = gan.warm_up_step(images, random)
        history.warm_up_steps += 1
    else:
        if not history.adversarial_steps:
            gan.end_warm_up()
        figures = gan.adversarial_step(images, random)
        history.adversarial_steps += 1
        history.adversarial_seconds += time.monotonic() - started
    if not all(map(math.isfinite, figures.values())):
        raise InputError("training diverged; start again with a lower learning rate or lower loss weights")
    history.seconds += time.monotonic() - started
    return figures


def _validate(gan: Gan, scans: ScanSet, count: int) -> dict[str, float]:
    """How well the first generator matches neighbouring held-out scans, if any are held out."""
    matches = []
    for first, second in itertools.islice(itertools.pairwise(range(count, len(scans.scans))), 0, 10, 2):
        pair = Pair.on_one_grid(scans.plain(first), scans.plain(second), scans.grid, scans.kernels)
        estimate = propose(pair, Estimate(np.eye(4)), no_tick, generator=gan.generator, levels=pair.levels)
        matches.append(pair.levels[-1].match(estimate))
    return {"validation_match": float(np.mean(matches))} if matches else {}
