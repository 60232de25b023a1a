"""`attgan apply`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.cli.chain_options import add_chain
from attgan.cli.options import keywords
from attgan.transforms.apply import ALL_INTERPOLATIONS

HELP = (
    "carry an image, a label map, a segmentation, a dose, a sequence or points from the moving image to the fixed one"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain(parser)
    parser.add_argument("image", type=Path, metavar="INPUT", help="what lies on the moving image")
    formats = "its suffix is its format, and .seg.dcm or .rtstruct.dcm is DICOM that refers to the --reference series"
    parser.add_argument("-o", "--output", type=Path, required=True, help=f"the file to write; {formats}")
    parser.add_argument("--overwrite", action="store_true", help="replace that file")
    parser.add_argument(
        "--reference", type=Path, metavar="IMAGE", help="the grid of OUTPUT (default: the field's, or else INPUT's)"
    )
    parser.add_argument(
        "--interpolation",
        choices=ALL_INTERPOLATIONS,
        help="label is nearest with smooth borders (default: nearest for a label map, or else linear)",
    )
    parser.add_argument(
        "--fill", type=float, metavar="VALUE", help="for what INPUT does not cover (default: its background)"
    )
    parser.add_argument(
        "--dose",
        action="store_true",
        help="INPUT is a radiotherapy dose: keep its spacing and extent, write floats and fill with 0 "
        "(default: if its file says so)",
    )
    parser.add_argument(
        "--dose-grid",
        type=Path,
        metavar="IMAGE",
        help="put a dose on exactly these voxels, such as those of the plan's dose, so that the two can be added",
    )
    parser.add_argument(
        "--shared-frame",
        action="store_true",
        help="both scans have one DICOM frame of reference, as the phases of a 4D CT do, so INPUT may have it too",
    )


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.applying import carry
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        carried = carry(**keywords(arguments), progress=progress)
    print(f"Wrote {arguments.output}: {carried.description}.")
