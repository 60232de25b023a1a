"""`attgan template`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.api import TEMPLATE_ROUNDS
from attgan.cli.batch import add_place
from attgan.cli.options import add_settings, keywords
from attgan.settings import Settings

HELP = "build the unbiased average of a folder of scans; run it again to resume"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="FOLDER", help="images or DICOM subfolders, of one contrast")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace the template of other scans or settings")
    rounds = f"how often each scan is registered, after a linear round (default: {TEMPLATE_ROUNDS})"
    parser.add_argument("--rounds", type=int, default=TEMPLATE_ROUNDS, metavar="N", help=rounds)
    add_place(parser)
    add_settings(parser, Settings)


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.templates import template
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        report = template(**keywords(arguments), progress=progress).report
    off = "{mean_displacement_mm:.2f} mm, or {mean_displacement_voxels:.2f} voxels".format(**report)
    print(f"Averaged {len(report['scans'])} scans. Their mean displacement from the template is {off}.")
    print(f"Results are in {arguments.output}: template.nrrd, and each scan on it in scans/cohort.html")
