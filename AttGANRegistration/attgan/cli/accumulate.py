"""`attgan accumulate`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.cli.options import add_label_names, keywords

HELP = "add radiotherapy doses that lie on one scan, and report each structure's dose-volume histogram"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    doses = "an RT dose or an image; carry one of another scan onto this one first, with `attgan apply`"
    parser.add_argument("doses", type=Path, nargs="+", metavar="DOSE", help=doses)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    parser.add_argument(
        "--weights", type=float, nargs="+", metavar="X", help="a factor for each dose, such as its number of fractions"
    )
    parser.add_argument("--dose-grid", type=Path, metavar="IMAGE", help="the sum's voxels (default: the first dose's)")
    parser.add_argument(
        "--structures", type=Path, metavar="FILE", help="an RT structure set, a segmentation or a label map"
    )
    add_label_names(parser)


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.accumulating import accumulate
    from attgan.cli.progress import progress_bar
    from attgan.report.dose_page import dose_summary, dose_table
    from attgan.report.table import aligned_text

    with progress_bar():
        report = accumulate(**keywords(arguments)).report
    print(dose_summary(report))
    if report["structures"]:
        print(aligned_text(dose_table(report)))
    print(f"Results are in {arguments.output}; open report.html")
