"""`attgan sequence`."""

from __future__ import annotations

import argparse
import sys
from pathlib import Path
from typing import Any

from attgan.cli.heart_options import add_heart_options, given_outlines, label_files
from attgan.cli.options import add_settings, given_settings
from attgan.heart.tables import tables
from attgan.images.cine import Cine, slice_axis
from attgan.settings import Settings

HELP = "follow the motion through a cine, and carry outlines to every frame"
_CURVES, _PICTURE = "curves.csv", "curves.png"
_DEFAULTS = {"preset": "cardiac"}
_HELP = {"preset": "a cine always takes FCNet; published runs it as its paper has it, folds and all"}
_SETTINGS = ("preset", "device", "finest_spacing", "closeness", "difference", "weight_penalty")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("cine", type=Path, metavar="CINE", help="a 4D NIfTI or NRRD, a .seq.nrrd or a DICOM folder")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    parser.add_argument(
        "--reference", type=int, default=0, metavar="N", help="the frame that stays, counted from 0 (default: 0)"
    )
    parser.add_argument(
        "--image-format", choices=("nrrd", "nii.gz"), default="nrrd", help="of the written sequences (default: nrrd)"
    )
    add_heart_options(parser)
    add_settings(parser, Settings, _SETTINGS, _DEFAULTS, _HELP)


def run(arguments: argparse.Namespace) -> None:
    from attgan import tasks
    from attgan.cli.progress import progress_bar
    from attgan.io.images.cines import as_cine, read_cine_stack
    from attgan.io.results.cine import check_sequence_folder, write_sequence_results

    settings = Settings.from_preset(**_DEFAULTS | given_settings(arguments, Settings), method="fcnet")
    folder = arguments.output
    sources = [arguments.cine, *label_files(arguments).values()]
    with progress_bar() as progress:
        progress("Reading", 0)
        stack = read_cine_stack(arguments.cine)
        cine = as_cine(stack)
        drawn, roles = given_outlines(arguments, cine)
        layers = max(map(len, drawn.values()), default=0)
        extras = [_CURVES, _PICTURE] if drawn else [_CURVES]
        check_sequence_folder(folder, stack, layers, arguments.image_format, arguments.overwrite, extras, sources)
        motion, analysis = tasks.sequence(cine, arguments.reference, settings, drawn, roles, progress)
        progress("Writing", 1)
        documents = _documents(analysis.figures)
        write_sequence_results(
            folder, stack, motion, analysis, arguments.image_format, arguments.overwrite, documents, sources
        )
    _print_summary(cine, motion.report, analysis.figures, arguments)


def _documents(figures: dict[str, Any]) -> dict[str, bytes]:
    from attgan.report.charts import curve_plot
    from attgan.report.csv_text import csv_text

    _, curves = tables(figures)
    picture = {_PICTURE: curve_plot(figures)} if figures["structures"] else {}
    return {_CURVES: csv_text(curves).encode("utf-8-sig", "replace"), **picture}


def _print_summary(cine: Cine, report: dict[str, Any], figures: dict[str, Any], arguments: argparse.Namespace) -> None:
    quality = report["quality"]
    slices = cine.grid.shape[slice_axis(cine.grid) or 0]
    size = f"{slices} {'slice' if slices == 1 else 'slices'} x {len(cine)} phases"
    print(f"{size}, registered in {report['seconds']['total']:.1f} s on {report['device']}.")
    if arguments.labels:
        print(f"The labels were taken for frame {arguments.reference}, counted from 0; --reference N names another.")
    print("Worst frame's correlation: {correlation_before:.2f} before, {correlation_after:.2f} after".format(**quality))
    print(f"Folded cells: {quality['folded_cells']}; inverse error: {quality['inverse_error_mm']:.3f} mm")
    print(*(f"{name}: {value}" for name, value in tables(figures)[0].rows), sep="\n")
    if figures["structures"] and not any(structure["role"] for structure in figures["structures"]):
        names = ", ".join(structure["name"] for structure in figures["structures"])
        print(f"For an ejection fraction and strains, name the --cavity and the --myocardium among: {names}")
    for warning in report["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"Results are in {arguments.output}")
