"""`attgan batch`."""

from __future__ import annotations

import argparse
import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

from attgan.cli.options import add_label_names, add_settings, keywords
from attgan.cli.register import add_result_options
from attgan.settings import Settings

if TYPE_CHECKING:
    from attgan.batch.run import Batch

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
        "--log-jacobians",
        action="store_true",
        help="also write each subject's log Jacobian on the atlas's grid, with and without the affine part",
    )
    add_place(parser)
    add_result_options(parser)
    add_settings(parser, Settings)


def add_place(parser: argparse.ArgumentParser) -> None:
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--jobs", type=int, metavar="N", help="pairs at a time (default: what cores and memory allow; 1 on a GPU)"
    )
    where.add_argument("--scheduler", metavar="ADDRESS", help="run on the Dask cluster that has this scheduler")


def run(arguments: argparse.Namespace) -> int:
    from attgan.api.batches import register_batch
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        done = register_batch(
            **keywords(arguments), progress=progress, say=lambda line: print(f"\r{line}", file=sys.stderr)
        )
    return _tell(done.batch, done.passed_over, arguments.output)


def _tell(batch: Batch, passed_over: list[str], folder: Path) -> int:
    from attgan.batch.folder import PAGE, SUMMARY, VOLUMES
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
    if cohort.has_labels and batch.request.shown_on:
        print("They lean towards the atlas's own; `attgan fuse` measures them from several atlases.")
    if side := batch.request.log_jacobian_on:
        print(f"Each {batch.request.log_jacobian_file} lies on the atlas, the {side} image. {LOG_JACOBIAN_MEANING}")
    if batch.request.shown_on:
        print(f"{PAGE} shows each subject's {batch.request.normalised_file}, which lies on the atlas, worst first.")
    counts = ", ".join(f"{status} {count}" for status, count in Counter(one.status for one in standings).items())
    print(f"Pairs by status: {counts}. Results are in {folder}, ranked in {SUMMARY}.", flush=True)
    failed = [member for member in cohort.members if member.failure]
    for member in failed[:_MOST_SHOWN]:
        print(f"Pair {member.name} failed: {member.failure}", file=sys.stderr)
    if failed:
        print(f"attgan: {len(failed)} of {len(standings)} pairs failed; the same command retries them", file=sys.stderr)
    return 1 if failed else 0
