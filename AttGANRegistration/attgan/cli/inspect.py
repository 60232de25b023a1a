"""`attgan inspect`."""

from __future__ import annotations

import argparse
import json
from pathlib import Path

from attgan.cli.chain_options import add_chain
from attgan.cli.options import add_label_names, keywords
from attgan.cli.report_options import add_report_options, pass_fail_lines
from attgan.cli.verdict import print_verdict
from attgan.inspection.figures import Figures

HELP = "judge a transform from any tool: folds, volume change, inverse error and how well it aligns"
_INPUTS = {
    "moving": "the moving image, to judge the match",
    "inverse": "a stored inverse of the whole chain, to check it too",
    "fixed_labels": "a label map or .seg.nrrd on the fixed image",
    "moving_labels": "the same structures on the moving image",
    "fixed_points": "points (.mrk.json, .fcsv or CSV) on the fixed image",
    "moving_points": "the same points on the moving image, paired by row",
    "fixed_mask": "judge only the fixed image's voxels on this mask",
    "moving_mask": "the same, for the moving image",
    "fixed_ignore": "do not judge the fixed image's voxels on this mask",
    "moving_ignore": "the same, for the moving image",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain(parser)
    parser.add_argument(
        "--reference", "--fixed", type=Path, metavar="IMAGE", help="the fixed image (default: the transform's grid)"
    )
    for name, text in _INPUTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="FILE", help=text)
    add_label_names(parser)
    parser.add_argument("--json", action="store_true", help="print only the figures, as JSON")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write a report, tables and maps there")
    parser.add_argument("--repair", type=Path, metavar="FILE", help="write a fold-free copy, as a displacement field")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier inspection or repaired copy")
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.inspecting import inspect
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        figures = inspect(**keywords(arguments, "json"), progress=progress)
    if arguments.json:
        print(json.dumps(figures, indent=2, allow_nan=False))
    else:
        _print_summary(figures, arguments.output, arguments.repair)


def _print_summary(figures: Figures, folder: Path | None, copy: Path | None) -> None:
    from attgan.report.tables import figure_rows, identifier_rows

    print_verdict(figures["verdict"], figures["worst_places"])
    print("", *pass_fail_lines(figures), "", figures["direction"], "", sep="\n")
    rows = (identifier_rows(figures) if figures["identifiers"] else []) + figure_rows(figures)
    rows += [row for row in (("Reviewer", figures["reviewer"]), ("Comment", figures["comment"])) if row[1]]
    width = max(len(str(name)) for name, _ in rows)
    print(*(f"{name:{width}}  {value}" for name, value in rows), sep="\n")
    if copy:
        print(
            "\nWrote {copy} with {folded_cells_after} folded cells, down from {folded_cells_before}. The repair moved "
            "{moved_voxels} voxels, by {mean_move_mm:.2f} mm on average and {max_move_mm:.2f} mm at most.".format(
                copy=copy, **figures["repair"]
            )
        )
    if folder:
        print(f"\nThe report, tables and maps are in {folder}")
