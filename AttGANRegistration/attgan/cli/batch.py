"""`attgan batch`."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from attgan.cli.options import add_label_names, add_settings, given_settings
from attgan.cli.register import add_result_options
from attgan.cli.report_options import given_reporting
from attgan.errors import InputError
from attgan.settings import Settings
from attgan.system.atomic import real_path

if TYPE_CHECKING:
    from attgan.batch.run import Batch
    from attgan.io.tables.pairs import ListedPair

HELP = "register a table of pairs, or an atlas to a folder of scans; run it again to resume"
_ATLAS_OPTIONS = {
    "atlas": "an image to register to each scan of the folder, or to each fixed image of the table",
    "atlas_labels": "its label map, to carry to each subject for the table of volumes",
    "atlas_points": "its points, to carry to each subject",
    "atlas_mask": "use only the atlas's voxels that lie on this mask",
    "atlas_ignore": "do not use the atlas's voxels that lie on this mask",
}
_MOST_SHOWN = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    table = "a table with the columns id, fixed and moving, and any file option of register, such as moving_labels"
    parser.add_argument("pairs", type=Path, metavar="PAIRS.csv", help=f"{table}; with --atlas, also a folder of scans")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="take over a folder from the batch of another table")
    for name, text in _ATLAS_OPTIONS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="FILE", help=text)
    add_label_names(parser)
    parser.add_argument(
        "--log-jacobians", action="store_true", help="also write each subject's log Jacobian on the atlas's grid"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=int, metavar="N", help="pairs at a time (default: what cores and memory allow; 1 on a GPU)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster that has this scheduler")
    add_result_options(parser)
    add_settings(parser, Settings)


def run(arguments: argparse.Namespace) -> int:
    from attgan.batch.cluster import ClusterRunner
    from attgan.batch.local import LocalRunner
    from attgan.cli.progress import progress_bar

    if arguments.jobs is not None and arguments.jobs < 1:
        raise InputError(f"--jobs must be 1 or more, not {arguments.jobs}")
    if arguments.scheduler == "":
        raise InputError("--scheduler needs an address, such as tcp://head-node:8786")
    batch, passed_over = _batch(arguments)
    runner = ClusterRunner(arguments.scheduler) if arguments.scheduler else LocalRunner(arguments.jobs)
    with closing(runner), progress_bar() as progress:
        batch.run(runner, arguments.overwrite, lambda line: print(f"\r{line}", file=sys.stderr), progress)
    return _tell(batch, passed_over, arguments.output)


def _batch(arguments: argparse.Namespace) -> tuple[Batch, list[str]]:
    from attgan.batch.folder import BatchFolder
    from attgan.batch.plan import atlas_side, members_of
    from attgan.batch.run import Batch
    from attgan.batch.tables import Cohort
    from attgan.batch.task import Request
    from attgan.io.tables.label_names import read_label_names

    settings = Settings.from_preset(**given_settings(arguments, Settings))
    settings.check_recipe()
    reporting = given_reporting(arguments)
    if settings.model:  # A cluster's workers start in other folders.
        settings = replace(settings, model=str(Path(settings.model).absolute()))
    pairs, passed_over = _pairs(arguments)
    side = "moving" if arguments.atlas else atlas_side(pairs)
    if arguments.log_jacobians and not side:
        raise InputError(
            "--log-jacobians needs an atlas: one image that is fixed in every pair, or moving in every one"
        )
    names = read_label_names(arguments.label_names) if arguments.label_names else {}
    formats = arguments.image_format, arguments.transform_format
    request = Request(settings, arguments.report, *formats, side if arguments.log_jacobians else "", reporting)
    cohort = Cohort(members_of(pairs, request), side, names)
    return Batch(cohort, request, BatchFolder(real_path(arguments.output)), arguments.pairs), passed_over


def _pairs(arguments: argparse.Namespace) -> tuple[list[ListedPair], list[str]]:
    """With the names of what a folder holds besides subjects."""
    from attgan.io.inputs import read_input
    from attgan.io.subject_folder import find_subjects
    from attgan.io.tables.pairs import read_batch_pairs

    source: Path = arguments.pairs
    # The atlas moves, so that each subject's results lie on its own grid.
    atlas = {name.replace("atlas", "moving"): path for name in _ATLAS_OPTIONS if (path := getattr(arguments, name))}
    if not arguments.atlas and (atlas or source.is_dir()):
        raise InputError(f"{'the labels, points and masks of an atlas need' if atlas else 'a folder needs'} --atlas")
    for role, path in atlas.items():
        read_input(role, path)
    if source.is_dir():
        pairs, passed_over = find_subjects(source, [*atlas.values(), arguments.output])
    else:
        pairs = read_batch_pairs(source, bool(atlas))
        passed_over = []
    return [replace(pair, files=pair.files | atlas) for pair in pairs], passed_over


def _tell(batch: Batch, passed_over: list[str], folder: Path) -> int:
    from attgan.batch.folder import SUMMARY, VOLUMES
    from attgan.batch.ranking import usual_notices
    from attgan.batch.tables import LOG_JACOBIAN_MEANING

    cohort = batch.cohort
    standings = batch.cohort.standings()
    remarks = {
        "Not taken as subjects": passed_over,
        "Kept, but no longer listed": batch.left_out(),
        "Changed since, and left so; the tables go by the registration's own": batch.corrected(),
    }
    for words, names in remarks.items():
        if names:
            more = f" and {len(names) - _MOST_SHOWN} more" if names[_MOST_SHOWN:] else ""
            print(f"{words}: {', '.join(names[:_MOST_SHOWN])}{more}")
    for notice in usual_notices(cohort.members):
        print(f"In every pair: {notice}")
    for one in [one for one in standings if one.status in ("warning", "outlier")][:_MOST_SHOWN]:
        print(f"Look at {one.member.name}: {' '.join(one.reasons)}")
    if cohort.has_labels:
        print(f"{VOLUMES} has the volumes in each {cohort.subject_side} image, in mL.")
    if side := batch.request.log_jacobian_on:
        print(f"Each {batch.request.log_jacobian_file} lies on the atlas, the {side} image. {LOG_JACOBIAN_MEANING}")
    counts = ", ".join(f"{status} {count}" for status, count in Counter(one.status for one in standings).items())
    print(f"Pairs by status: {counts}. Results are in {folder}, ranked in {SUMMARY}.", flush=True)
    failed = [member for member in cohort.members if member.failure]
    for member in failed[:_MOST_SHOWN]:
        print(f"Pair {member.name} failed: {member.failure}", file=sys.stderr)
    if failed:
        print(f"attgan: {len(failed)} of {len(standings)} pairs failed; the same command retries them", file=sys.stderr)
    return 1 if failed else 0
