"""`attgan train`."""

from __future__ import annotations

import argparse
import os
import sys
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from attgan.cli.options import add_settings, given_settings
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.images.notices import sentences
from attgan.job import no_progress
from attgan.system.atomic import staging_folder, wait_for_turn
from attgan.training.cache import Source, clear
from attgan.training.recipe import Recipe
from attgan.training.schedule import History

if TYPE_CHECKING:
    from attgan.io.training_files import Curves

HELP = "train the attentional GAN on a folder of scans"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="scans; NAME_labels beside NAME serves as its mask")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the .safetensors to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing model")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep the prepared scans here, for later runs too")
    add_settings(parser, Recipe)


def run(arguments: argparse.Namespace) -> None:
    from attgan.cli.progress import progress_bar, warn

    recipe = Recipe.from_preset(**given_settings(arguments, Recipe))
    model = arguments.output
    sources = _sources(arguments.data, recipe)
    own_cache = model.with_name(model.name + ".cache")
    from attgan.io.training_files import Curves
    from attgan.training.checkpoint import checkpoint_path
    from attgan.training.distributed import joined
    from attgan.training.loop import train

    with joined(recipe.device) as group, ExitStack() as held:
        progress = no_progress if group.rank else held.enter_context(progress_bar())
        claim = group.from_leader(partial(_claim_output, held, model, recipe, arguments.overwrite))
        curves = Curves(model.with_name(model.name + ".curves"))
        cache = arguments.cache or own_cache
        log = partial(_log, curves, claim)
        finished = False
        try:
            history = train(sources, model, recipe, group, cache=cache, progress=progress, log=log, notify=warn)
            finished = True
        finally:
            curves.close()
            # Copies of the scans must not travel with the model, so they stay only for a run that can resume.
            if not arguments.cache and (finished or not checkpoint_path(model).exists()):
                clear(own_cache)
    if group.rank == 0:
        ending = " It stopped early, as the match no longer improved." if history.stalled(recipe) else ""
        steps = f"{history.warm_up_steps} warm-up and {history.adversarial_steps} adversarial steps"
        print(f"Wrote {model} after {steps}.{ending}")


def _sources(folder: Path, recipe: Recipe) -> list[Source]:
    from attgan import io
    from attgan.cli.progress import warn
    from attgan.io.images.cines import CINE
    from attgan.io.training_files import content_key, find_scans

    def read_scan(image: Path, labels: Path | None) -> tuple[Volume, Volume | None]:
        scan = io.read_volume(image)
        for sentence in sentences(str(image), scan):
            warn(sentence)
        return scan, io.read_labels(labels) if labels else None

    if recipe.dimensions == 2:
        return [Source(content_key(cine, CINE), partial(io.read_cine, cine)) for cine, _ in find_scans(folder, 1)]
    return [Source("".join(map(content_key, files)), partial(read_scan, *files)) for files in find_scans(folder, 2)]


def _claim_output(held: ExitStack, model: Path, recipe: Recipe, overwrite: bool) -> Path:
    """Two runs would share its checkpoint and its cache, so a second one waits. The claim is a hidden folder."""
    from attgan.io.results.folder import check_output_file

    if model.suffix != ".safetensors" or model.is_dir():
        raise InputError(f"{model}: the model must be a file whose name ends in .safetensors")
    if not model.parent.is_dir() or not os.access(model.parent, os.W_OK):
        raise InputError(f"{model.parent}: this folder does not exist or cannot be written")
    claim = held.enter_context(staging_folder(model.parent))
    wait_for_turn(claim, model.name)
    check_output_file(model, overwrite, [recipe.start_from])
    return claim


def _log(curves: Curves, claim: Path, history: History) -> None:
    from tqdm import tqdm

    with suppress(OSError):
        os.utime(claim)  # Only this shows another machine that the run is alive.
    curves.write(history.log)
    tqdm.write("  ".join(f"{name} {value:.4g}" for name, value in history.log[-1].items()))
    sys.stdout.flush()  # or a log file stays empty for hours
