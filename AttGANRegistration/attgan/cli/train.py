"""`attgan train`."""

from __future__ import annotations

import argparse
import os
from collections.abc import Iterator
from pathlib import Path

from attgan.cli.options import add_settings, given_settings
from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.job import Progress
from attgan.training.recipe import Recipe

HELP = "train the attentional GAN on a folder of scans"
_SUFFIXES = (".nii.gz", ".nii", ".nrrd", ".nhdr", ".mha", ".mhd")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA_DIR", help="scans; NAME_labels beside NAME serves as its mask")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="MODEL", help="the .safetensors to write")
    parser.add_argument("--overwrite", action="store_true", help="replace an existing model")
    add_settings(parser, Recipe)


def run(arguments: argparse.Namespace) -> None:
    from attgan.cli.progress import progress_bar
    from attgan.training.loop import train

    recipe, model = Recipe(**given_settings(arguments, Recipe)), arguments.output
    files = find_scans(arguments.data)
    _check_output(model, arguments.overwrite)
    with progress_bar() as progress:
        history = train(_read(files, progress), model, recipe, progress, _print_figures)
    print(f"Wrote {model} after {history.warm_up_steps} warm-up and {history.adversarial_steps} adversarial steps.")


def find_scans(folder: Path) -> list[tuple[Path, Path | None]]:
    """Each scan in order of name, with its label map if it has one."""
    from attgan.io.input_file import suffix_among

    if not folder.is_dir():
        raise InputError(f"{folder}: there is no such folder")
    by_stem: dict[str, Path] = {}
    for path in sorted(folder.iterdir()):
        suffix = suffix_among(path, _SUFFIXES)
        if suffix and not path.name.startswith(".") and by_stem.setdefault(path.name[: -len(suffix)], path) != path:
            raise InputError(f"{path}: the folder holds this scan in two formats; keep one")
    scans = [(path, by_stem.get(f"{stem}_labels")) for stem, path in by_stem.items() if not stem.endswith("_labels")]
    if len(scans) < 2:
        raise InputError(f"{folder}: training needs at least two NIfTI, NRRD or MHA scans, and found {len(scans)}")
    return scans


def _check_output(model: Path, overwrite: bool) -> None:
    if model.suffix != ".safetensors" or model.is_dir():
        raise InputError(f"{model}: the model must be a file whose name ends in .safetensors")
    if model.exists() and not overwrite:
        raise InputError(f"{model} exists; give --overwrite to replace it")
    if not model.parent.is_dir() or not os.access(model.parent, os.W_OK):
        raise InputError(f"{model.parent}: this folder does not exist or cannot be written")


def _read(files: list[tuple[Path, Path | None]], progress: Progress) -> Iterator[tuple[Volume, Volume | None]]:
    from attgan import io

    for done, (image, labels) in enumerate(files):
        progress("Aligning the scans", done / len(files))
        yield io.read_volume(image), io.read_labels(labels) if labels else None


def _print_figures(figures: dict[str, float]) -> None:
    from tqdm import tqdm

    tqdm.write("  ".join(f"{name} {value:.4g}" for name, value in figures.items()))
