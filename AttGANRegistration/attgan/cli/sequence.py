"""`attgan sequence`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.api import CINE_PRESET, CINE_SETTINGS
from attgan.cli.heart_options import add_heart_options, heart_keywords
from attgan.cli.options import add_label_names, add_settings, keywords
from attgan.cli.verdict import print_verdict
from attgan.geometry import Grid
from attgan.heart.tables import tables
from attgan.images.cine import slice_axis
from attgan.report.schema import CineReport
from attgan.settings import Settings

HELP = "follow the motion through a cine or another sequence, and carry outlines to every frame"
_HELP = {"preset": "a cine always takes FCNet; published runs it as its paper has it, folds and all"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cine",
        type=Path,
        nargs="+",
        metavar="CINE",
        help="a 4D NIfTI or NRRD, a .seq.nrrd or a DICOM folder; or an image for each frame",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    parser.add_argument(
        "--reference",
        type=int,
        metavar="N",
        help="the frame that stays, counted from 0 (default: the one that --labels fit, or without them 0)",
    )
    parser.add_argument("--report", action="store_true", help="also write report.html, with the curves and a movie")
    parser.add_argument("--points", type=Path, metavar="FILE", help="points of the reference frame, to follow")
    parser.add_argument(
        "--image-format", choices=("nrrd", "nii.gz"), default="nrrd", help="of the written sequences (default: nrrd)"
    )
    add_heart_options(parser)
    add_label_names(parser)
    add_settings(parser, Settings, CINE_SETTINGS, {"preset": CINE_PRESET}, _HELP)


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.cine import register_cine
    from attgan.cli.progress import progress_bar

    cine = arguments.cine if len(arguments.cine) > 1 else arguments.cine[0]
    with progress_bar() as progress:
        result = register_cine(**keywords(arguments) | heart_keywords(arguments) | {"cine": cine}, progress=progress)
    _print_summary(result.grid, result.report, arguments)


def _print_summary(grid: Grid, report: CineReport, arguments: argparse.Namespace) -> None:
    figures = report["heart"]
    quality = report["quality"]
    slices = grid.shape[slice_axis(grid) or 0]
    size = f"{slices} {'slice' if slices == 1 else 'slices'} x {report['frames']} phases"
    print(f"{size}, registered in {report['seconds']['total']:.1f} s on {report['device']}.")
    if arguments.labels:
        why = ", which they fit best; --reference N names another" if arguments.reference is None else ""
        print(f"The labels were taken for frame {figures['reference']}, counted from 0{why}.")
    print("Worst frame's correlation: {correlation_before:.2f} before, {correlation_after:.2f} after".format(**quality))
    print(f"Folded cells: {quality['folded_cells']}; inverse error: {quality['inverse_error_mm']:.3f} mm")
    print(*(f"{name}: {value}" for name, value in tables(figures)[0].rows), sep="\n")
    if figures["heartbeat"] and figures["structures"] and not any(it["role"] for it in figures["structures"]):
        names = ", ".join(structure["name"] for structure in figures["structures"])
        print(f"For an ejection fraction and strains, name the --cavity and the --myocardium among: {names}")
    print_verdict(report["verdict"])
    print(f"Results are in {arguments.output}{'; open report.html' if arguments.report else ''}")
