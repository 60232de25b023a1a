"""`attgan fuse`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.cli.options import add_label_names, add_settings, keywords
from attgan.cli.verdict import print_verdict
from attgan.settings import Settings

HELP = "label a scan from several atlases, with a map of their agreement"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", type=Path, metavar="TARGET", help="the scan to label: a file, or a DICOM folder")
    parser.add_argument(
        "--atlas",
        dest="atlases",
        type=Path,
        nargs=2,
        action="append",
        required=True,
        metavar=("IMAGE", "LABELS"),
        help="a scan with its label map or segmentation; repeat it for each atlas",
    )
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    parser.add_argument(
        "--target-mask", type=Path, metavar="FILE", help="register only the target's voxels on this mask"
    )
    add_label_names(parser)
    add_settings(parser, Settings)


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.fusing import fuse
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        report = fuse(**keywords(arguments), progress=progress).report
    used = sum(atlas["used"] for atlas in report["atlases"])
    print(f"Fused {len(report['structures'])} structures from {used} of {len(report['atlases'])} atlases.")
    print(f"On average, {report['agreement']:.0%} of the atlases agree with a labelled voxel.")
    print_verdict(report["verdict"])
    print(f"Results are in {arguments.output}: labels.nrrd, agreement.nrrd and volumes.csv")
