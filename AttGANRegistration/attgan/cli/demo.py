"""`attgan demo`."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from attgan.cli.options import add_settings, given_settings
from attgan.cli.register import print_summary
from attgan.geometry import Mapping, Volume
from attgan.phantom import make_pair
from attgan.settings import Settings

HELP = "register a generated pair with a known deformation"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    folder = "the folder for the pair and the results (default: attgan-demo)"
    parser.add_argument("-o", "--output", type=Path, default="attgan-demo", metavar="DIR", help=folder)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    add_settings(parser, Settings)


def run(arguments: argparse.Namespace) -> None:
    from attgan import io
    from attgan.cli.progress import progress_bar
    from attgan.pipeline import register
    from attgan.report.demo import draw_picture

    settings = Settings.from_preset(**given_settings(arguments, Settings))
    io.check_output_folder(arguments.output, arguments.overwrite, attention=settings.attention)
    with progress_bar() as progress:
        progress("Generating the pair", 0)
        phantom = make_pair()
        inputs = phantom.inputs
        result = register(inputs, settings, progress)
        before = phantom.error(Mapping(np.eye(4)))
        after = phantom.error(result.transform.forward)
        result.report["quality"]["true_error_before_mm"] = before
        result.report["quality"]["true_error_mm"] = after
        extras: dict[str, Volume | bytes] = {"fixed.nrrd": inputs.fixed, "moving.nrrd": inputs.moving}
        extras["picture.png"] = draw_picture(inputs, result)
        io.write_results(arguments.output, inputs, result, overwrite=arguments.overwrite, extras=extras)
    print(f"Error against the known deformation: {before:.2f} mm before, {after:.2f} mm after")
    print_summary(result.report, arguments.output)
    print(f"Look at {arguments.output / 'picture.png'}")
