"""The training run: a warm-up without the discriminators, then the whole GAN."""

from __future__ import annotations

import itertools
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from attgan.errors import InputError
from attgan.job import Progress, no_progress
from attgan.kernels import Kernels
from attgan.methods.weights import fill
from attgan.pipeline.fallback import on_working_kernels
from attgan.training import checkpoint
from attgan.training.cache import Source, digest
from attgan.training.distributed import ProcessGroup
from attgan.training.gan import Gan
from attgan.training.recipe import Recipe
from attgan.training.scans import ScanSet
from attgan.training.schedule import History
from attgan.training.slices import SliceSet

_CHECKPOINT_SECONDS = (20, 120)  # a twentieth of the run, within these limits
_VALIDATION_PAIRS = 5


def train(
    sources: Sequence[Source],
    model: Path,
    recipe: Recipe,
    group: ProcessGroup,
    *,
    cache: Path | None = None,
    progress: Progress = no_progress,
    log: Callable[[History], None] = lambda history: None,
    notify: Callable[[str], None] = lambda notice: None,
) -> History:
    """Train on scans, or in 2D on cines, and write `model`. A checkpoint beside it is resumed, and removed at the end.

    `log` is called after each checkpoint, in the first process only. If Numba fails, `notify` is told so, and the run
    resumes on the torch kernels.
    """

    def attempt(progress: Progress, kernels: Kernels, notices: list[str]) -> History:
        for notice in notices:
            notify(notice)
        with group.failing_together():
            return _train(sources, model, recipe, group, kernels, cache, progress, log)

    return on_working_kernels(group.device, progress, attempt)


def _train(
    sources: Sequence[Source],
    model: Path,
    recipe: Recipe,
    group: ProcessGroup,
    kernels: Kernels,
    cache: Path | None,
    progress: Progress,
    log: Callable[[History], None],
) -> History:
    held_out = int(len(sources) * recipe.validation_share)
    count = len(sources) - (held_out if held_out >= 2 or recipe.dimensions == 2 else 0)  # validation needs a pair
    # No file names: they often name patients, and models get passed around.
    data: dict[str, Any] = {"scans": count, "held_out": len(sources) - count, "credit": recipe.credit}
    fingerprint = digest([source.key for source in sources])
    saved = checkpoint.checkpoint_path(model)
    common = replace(recipe, device="auto", bfloat16=False, start_from=Path(recipe.start_from).name)
    if not group.agrees_on((fingerprint, common)):
        raise InputError("the processes of this run were given different scans or settings")

    torch.manual_seed(recipe.seed)
    gan = Gan(recipe, kernels, group)
    history = History()
    if group.from_leader(saved.exists):
        tensors, description = group.from_leader(lambda: checkpoint.read_checkpoint(saved, recipe, data, fingerprint))
        history = checkpoint.restore(gan, tensors, description)
        data = description["training_data"]
    elif recipe.start_from:
        tensors, description = group.from_leader(lambda: checkpoint.read_start(recipe))
        fill(gan, tensors, description)
        data["started_from"] = description["training_data"]  # its terms hold for this model too

    kind = ScanSet if recipe.dimensions == 3 else SliceSet
    progress("Preparing the scans", 0)
    scans = kind(sources, recipe, kernels, cache, lambda share: progress("Preparing the scans", share))
    while not history.finished(recipe):
        steps = []
        until = history.seconds + np.clip(3 * recipe.minutes, *_CHECKPOINT_SECONDS)
        while history.seconds < until and not history.finished(recipe):
            progress("Warming up" if history.warming_up(recipe) else "Training the GAN", history.share(recipe))
            steps.append(_step(gan, scans, count, history))
        row = {name: float(np.mean([step[name] for step in steps if name in step])) for name in steps[-1]}
        name, first = ("validation_match", count) if count < len(sources) else ("training_match", 0)
        matches = [gan.match(pair) for pair in itertools.islice(scans.plain_pairs(first), _VALIDATION_PAIRS)]
        row |= group.mean({name: float(np.mean(matches))})
        history.log.append({"minutes": history.seconds / 60, "steps": history.steps, **row})
        if group.rank == 0:
            checkpoint.save_checkpoint(saved, gan, history, data, fingerprint)
            log(history)
    if group.rank == 0:
        checkpoint.save_model(model, gan, history, data)
        saved.unlink()
    return history


def _step(gan: Gan, scans: ScanSet | SliceSet, count: int, history: History) -> dict[str, float]:
    recipe = gan.recipe
    started = time.monotonic()
    random = np.random.default_rng([recipe.seed, history.steps, gan.group.rank])
    warm_up = history.warming_up(recipe)
    rate = history.learning_rate(recipe)
    if not warm_up and history.warm_up_steps and not history.adversarial_steps:
        gan.end_warm_up()
    gan.set_learning_rate(rate)
    figures = gan.step([scans.draw_pair(count, random) for _ in range(recipe.batch)], random, warm_up=warm_up)
    figures = gan.group.mean({**figures, "learning_rate": rate, "seconds": time.monotonic() - started})
    if not all(map(math.isfinite, figures.values())):
        raise InputError("training diverged; start again with a lower learning rate or lower loss weights")
    seconds = figures.pop("seconds")
    history.seconds += seconds
    if warm_up:
        history.warm_up_steps += 1
    else:
        history.adversarial_steps += 1
        history.adversarial_seconds += seconds
    return figures
