"""`attgan reliability`."""

from __future__ import annotations

import argparse
import os
from collections import Counter
from functools import partial
from pathlib import Path

from attgan import cohort
from attgan.cli.options import add_label_names
from attgan.errors import InputError
from attgan.images.structure_names import distinct_names
from attgan.report.table import aligned_text
from attgan.report.tables import Table

HELP = "Dice over a cohort, and its reliability curve R(d): the share of cases with a Dice above d"
_PLOT = "reliability.png"
_FILES = ["dice.csv", "summary.csv", "reliability.csv", _PLOT]
_MOST_PRINTED = 9  # columns of the table of cases


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="a folder from `register --fixed-labels`, or a CSV table with the columns id, computed and true",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    add_label_names(parser)


def run(arguments: argparse.Namespace) -> None:
    from attgan.cli.progress import progress_bar
    from attgan.io.results.folder import check_folder
    from attgan.io.results.pair import write_content, write_folder
    from attgan.io.results.stored_reports import RELIABILITY
    from attgan.io.tables.cases import read_cases, read_scores, score_case
    from attgan.io.tables.label_names import common_values, read_label_names
    from attgan.report.charts import reliability_plot
    from attgan.report.csv_text import csv_bytes

    folder, inputs = arguments.output, arguments.inputs
    sources = [*inputs, arguments.label_names] if arguments.label_names else inputs
    check_folder(folder, _FILES, arguments.overwrite, sources, RELIABILITY)
    given = read_label_names(arguments.label_names) if arguments.label_names else {}
    scored = [path for path in inputs if path.is_dir()]
    scorers = [(name, partial(read_scores, path)) for name, path in zip(_names(scored), scored, strict=True)]
    listed = [case for path in inputs if path not in scored for case in read_cases(path)]
    scorers += [(case.name, partial(score_case, case)) for case in listed]
    if twice := [name for name, count in Counter(name for name, _ in scorers).items() if count > 1]:
        raise InputError(f"the case {twice[0]} is there twice; give each case once, under an ID of its own")
    scores = {}
    with progress_bar() as progress:
        for number, (name, score) in enumerate(scorers):
            progress("Scoring", number / len(scorers))
            scores[name] = score()
    values, names = common_values([(case.dice, case.names) for case in scores.values()], given)
    headings = distinct_names({value for case in values for value in case.values()}, names)
    dice = {
        name: {headings[common[label]]: value for label, value in case.dice.items()}
        for (name, case), common in zip(scores.items(), values, strict=True)
    }
    figures = cohort.summarise(dice)
    cases, summary, _ = tables = cohort.tables(figures)
    files = {f"{table.key}.csv": csv_bytes(table) for table in tables}
    files[_PLOT] = reliability_plot(figures, {name: value for value, name in headings.items()})
    writers = {name: partial(write_content, content) for name, content in files.items()}
    write_folder(folder, dict(writers), RELIABILITY, dict(figures), arguments.overwrite, sources)
    if len(cases.columns) > _MOST_PRINTED:
        cases = Table("", "", (cases.columns[0], cases.columns[-1]), [(row[0], row[-1]) for row in cases.rows])
    print(aligned_text(cases), aligned_text(summary), f"The tables and the curve are in {folder}", sep="\n\n")


def _names(folders: list[Path]) -> list[str]:
    """Each folder's own name. Where those repeat, as in a/out and b/out, with as many parents as tell them apart."""
    parts = [Path(os.path.normpath(folder.absolute())).parts for folder in folders]
    depth = 1
    while len({one[-depth:] for one in parts}) < len(set(parts)):
        depth += 1
    return ["/".join(one[-depth:]) for one in parts]
