"""`attgan evaluate`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from attgan.cli.options import add_label_names, add_settings, given_settings
from attgan.errors import InputError
from attgan.evaluation.figures import overview, renumbered, summarise
from attgan.evaluation.schema import PairFigures
from attgan.evaluation.scoring import Scorer
from attgan.evaluation.simulation import SMOOTHING_MM, check_smoothing
from attgan.job import Progress, part_of
from attgan.report.table import aligned_text
from attgan.settings import Settings

if TYPE_CHECKING:
    from attgan.io.tables.pairs import ListedPair

HELP = "score a model on a list of pairs, by NMSE, Dice, folds, symmetry and time; --refine scores the whole method"
_OF_THE_REFINEMENT = {
    "refine",
    "metric",
    "search",
    "guiding",
    "effort",
    "gradient_sigma",
    "field_sigma",
    "volume_stiffness",
    "closeness",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    columns = "fixed and moving, and if wanted id, fixed_labels, moving_labels, fixed_mask and moving_mask"
    parser.add_argument("pairs", type=Path, metavar="PAIRS.csv", help=f"a table with the columns {columns}")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    add_label_names(parser)
    parser.add_argument(
        "--simulate", action="store_true", help="deform each fixed image by a known field, and measure the error"
    )
    parser.add_argument(
        "--smoothing", type=float, metavar="MM", help=f"the sigma that smooths that field (default: {SMOOTHING_MM:g})"
    )
    parser.add_argument(
        "--refine",
        action="store_true",
        default=argparse.SUPPRESS,
        help="score the generator with its polish and fallback",
    )
    add_settings(parser, Settings, only=[setting.name for setting in fields(Settings) if setting.name != "attention"])


def run(arguments: argparse.Namespace) -> None:
    from attgan.cli.progress import progress_bar
    from attgan.evaluation.files import FILES, REPORT, files
    from attgan.io.results.folder import check_folder
    from attgan.io.results.pair import write_content, write_folder
    from attgan.io.tables.label_names import common_values, read_label_names
    from attgan.io.tables.pairs import read_pairs

    settings = _settings(given_settings(arguments, Settings))
    smoothing = _smoothing(arguments)
    folder = arguments.output
    pairs = read_pairs(arguments.pairs)
    given = read_label_names(arguments.label_names) if arguments.label_names else {}
    sources = [arguments.pairs, arguments.label_names, *(path for pair in pairs for path in pair.files.values())]
    check_folder(folder, FILES, arguments.overwrite, sources, REPORT)
    with progress_bar() as progress:
        results, own_names = _evaluate(arguments.pairs, pairs, settings, smoothing, progress)
    values, names = common_values([(results[name]["structure_ml"], own_names[name]) for name in results], given)
    results = {name: renumbered(results[name], common) for name, common in zip(results, values, strict=True)}
    figures = summarise(results, names, smoothing)
    writers = {name: partial(write_content, content) for name, content in files(figures).items()}
    write_folder(folder, dict(writers), REPORT, dict(figures), arguments.overwrite, sources)
    for name, result in results.items():
        for warning in result["warnings"]:
            print(f"Warning, pair {name}: {warning}", file=sys.stderr)
    print(aligned_text(overview(figures)), end="\n\n")
    if settings.has_generator and not settings.refine:
        print("No refinement ran, so that the model itself shows. --refine scores what `attgan register` gives.")
    if arguments.simulate:
        print("The unregistered field error is the size of the known displacement.")
    print(f"Results are in {folder}")


def _settings(given: dict[str, Any]) -> Settings:
    """The generator alone, since a polish would hide a poor model; unless something is asked of the refinement."""
    settings = Settings.from_preset(**given)
    asks_more = given.keys() & _OF_THE_REFINEMENT or given.get("method") == "auto"
    return replace(settings, refine=False) if settings.has_generator and not asks_more else settings


def _smoothing(arguments: argparse.Namespace) -> float | None:
    """None unless the pairs are to be simulated."""
    if arguments.smoothing is None:
        return SMOOTHING_MM if arguments.simulate else None
    if not arguments.simulate:
        raise InputError("--smoothing shapes the simulated field, so it needs --simulate")
    check_smoothing(arguments.smoothing)
    return float(arguments.smoothing)


def _evaluate(
    table: Path, pairs: list[ListedPair], settings: Settings, smoothing: float | None, progress: Progress
) -> tuple[dict[str, PairFigures], dict[str, dict[int, str]]]:
    """The figures of each pair, and the names of its segments."""
    names = {}
    # All are tried first, or a bad last pair would cost the work on the others.
    for number, pair in enumerate(pairs):
        progress("Checking the pairs", 0.05 * number / len(pairs))
        with _on_line(table, pair.line):
            inputs = pair.read()
            names[pair.name] = inputs.label_names
            Scorer(inputs if smoothing is None else replace(inputs, moving_labels=inputs.fixed_labels))
    from attgan.evaluation.pair import evaluate_pair, evaluate_simulated  # now, so that no refusal waits for torch

    evaluate = evaluate_pair if smoothing is None else partial(evaluate_simulated, smoothing_mm=smoothing)
    results = {}
    overall = part_of(progress, 0.05, 1)
    for number, pair in enumerate(pairs):

        def of_pair(stage: str, share: float, done: int = number) -> None:
            overall(f"Pair {done + 1} of {len(pairs)}", (done + share) / len(pairs))

        with _on_line(table, pair.line):
            results[pair.name] = evaluate(pair.read(), settings, of_pair)
    return results, names


@contextmanager
def _on_line(table: Path, line: int) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{table}: line {line}: {error}") from error
