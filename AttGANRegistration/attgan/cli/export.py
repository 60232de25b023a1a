"""`attgan export`."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.cli.chain_options import add_chain
from attgan.cli.options import keywords

HELP = "write a transform and its inverse as the files of ANTs or FSL"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_chain(parser)
    parser.add_argument("--to", choices=("ants", "fsl"), required=True, metavar="ants|fsl", help="whose files to write")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the files")
    parser.add_argument("--overwrite", action="store_true", help="replace an earlier export in that folder")
    parser.add_argument(
        "--fixed", type=Path, metavar="IMAGE", help="the warp's grid (default for ANTs: the field's); FSL needs it"
    )
    parser.add_argument("--moving", type=Path, metavar="IMAGE", help="for FSL: the moving image, as FSL will get it")


def run(arguments: argparse.Namespace) -> None:
    from attgan.api.exporting import export

    commands = export(**keywords(arguments))
    print(f"The files are in {arguments.output}. Use them so:", *commands, sep="\n  ")
