"""`attgan inspect`."""

from __future__ import annotations

import argparse
import json
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from attgan.cli.chain_options import add_chain
from attgan.cli.report_options import add_report_options, given_reporting, pass_fail_lines
from attgan.errors import InputError
from attgan.inspection.subject import Inspection, Subject

HELP = "judge a transform from any tool: folds, volume change, inverse error and how well it aligns"
_INPUTS = {
    "moving": "the moving image, to judge the match",
    "inverse": "a stored inverse of the whole chain, to check it too",
    "fixed_labels": "a label map or .seg.nrrd on the fixed image",
    "moving_labels": "the same structures on the moving image",
    "fixed_points": "points (.mrk.json, .fcsv or CSV) on the fixed image",
    "moving_points": "the same points on the moving image, paired by row",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain(parser)
    parser.add_argument(
        "--reference", "--fixed", type=Path, metavar="IMAGE", help="the fixed image (default: the transform's grid)"
    )
    for name, text in _INPUTS.items():
        parser.add_argument(f"--{name.replace('_', '-')}", type=Path, metavar="FILE", help=text)
    parser.add_argument("--json", action="store_true", help="print only the figures, as JSON")
    parser.add_argument("-o", "--output", type=Path, metavar="DIR", help="write a report, tables and maps there")
    parser.add_argument("--repair", type=Path, metavar="FILE", help="write a fold-free copy, as a displacement field")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier inspection or repaired copy")
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from attgan.cli.progress import progress_bar
    from attgan.cli.subject import given_subject
    from attgan.inspection.measure import inspect
    from attgan.inspection.mending import mend
    from attgan.io.images import itk_writing
    from attgan.io.results import pair
    from attgan.io.results.folder import check_output_file, require_suffix, staged_file

    folder, copy, overwrite = arguments.output, arguments.repair, arguments.overwrite
    reporting = given_reporting(arguments)
    sources = [*arguments.transforms, *filter(None, (getattr(arguments, name) for name in ("reference", *_INPUTS)))]
    if folder:
        pair.check_inspection_folder(folder, overwrite, sources)
    if copy:
        require_suffix(copy, itk_writing.FIELD_SUFFIXES, "a displacement field")
        check_output_file(copy, overwrite, sources)
        if folder and copy.resolve() in [(folder / name).resolve() for name in ("", *pair.MAPS)]:
            raise InputError(f"{copy}: the inspection itself needs this name; choose another for the repaired copy")
    with progress_bar() as progress, ExitStack() as pending:
        subject = given_subject(arguments, lambda share: progress("Reading", share))
        if copy and not subject.forward.field:
            raise InputError(f"{subject.name} is linear, so it has no folds to repair")
        inspection = inspect(subject, progress, reporting=reporting)
        if copy and subject.forward.field:
            mended = mend(subject.forward, progress)
            inspection.figures["repair"] = mended.figures
            # It appears only if the folder does.
            staged = pending.enter_context(staged_file(copy, overwrite))
            itk_writing.write_field(mended.forward, subject.forward.field.grid, staged)
        if folder:
            pair.write_inspection(folder, inspection, _documents(subject, inspection), overwrite, sources)
    if arguments.json:
        print(json.dumps(inspection.figures, indent=2, allow_nan=False))
    else:
        _print_summary(inspection.figures, folder, copy)


def _documents(subject: Subject, inspection: Inspection) -> dict[str, bytes]:
    from attgan.io.results.pair import PAGE
    from attgan.report.csv_text import sheets
    from attgan.report.page import html_page

    return {PAGE: html_page(subject, inspection).encode(), **sheets(inspection.figures)}


def _print_summary(figures: dict[str, Any], folder: Path | None, copy: Path | None) -> None:
    from attgan.report.tables import figure_rows, identifier_rows

    verdict = figures["verdict"]
    print(verdict["headline"], *(f"- {reason}" for reason in verdict["reasons"]), "", sep="\n")
    print(*pass_fail_lines(figures), "", figures["direction"], "", sep="\n")
    rows = (identifier_rows(figures) if figures["identifiers"] else []) + figure_rows(figures)
    rows += [(key.title(), figures[key]) for key in ("reviewer", "comment") if figures[key]]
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
