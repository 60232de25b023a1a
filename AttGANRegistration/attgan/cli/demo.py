"""`attgan demo`."""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np

from attgan.cli.options import add_settings, given_settings
from attgan.cli.register import print_summary
from attgan.example import CREDIT, LICENCE, read_example
from attgan.geometry import Mapping, Volume
from attgan.job import Inputs
from attgan.phantom import Phantom, make_pair
from attgan.settings import Settings

HELP = "register a generated pair with a known deformation, and two real brains"
_REAL = "brains"  # their subfolder


def add_arguments(parser: argparse.ArgumentParser) -> None:
    folder = "the folder for the pairs and the results (default: attgan-demo)"
    parser.add_argument("-o", "--output", type=Path, default="attgan-demo", metavar="DIR", help=folder)
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    add_settings(parser, Settings)


def run(arguments: argparse.Namespace) -> None:
    from attgan import io

    settings = Settings.from_preset(**given_settings(arguments, Settings))
    real = arguments.output / _REAL
    for folder in (arguments.output, real):
        io.check_output_folder(folder, arguments.overwrite, attention=settings.attention)
    phantom = make_pair()
    print("A generated pair, with a known deformation")
    _register(phantom.inputs, settings, arguments.output, arguments.overwrite, phantom=phantom)
    print(f"\nTwo people's brains. {CREDIT}")
    _register(read_example(), settings, real, arguments.overwrite, credit=CREDIT)


def _register(
    inputs: Inputs, settings: Settings, folder: Path, overwrite: bool, phantom: Phantom | None = None, credit: str = ""
) -> None:
    from attgan import io
    from attgan.cli.progress import progress_bar
    from attgan.pipeline import register
    from attgan.report.demo import draw_picture

    with progress_bar() as progress:
        result = register(inputs, settings, progress)
        quality = result.report["quality"]
        if phantom:
            quality["true_error_before_mm"] = phantom.error(Mapping(np.eye(4)))
            quality["true_error_mm"] = phantom.error(result.transform.forward)
        extras: dict[str, Volume | bytes] = {"fixed.nrrd": inputs.fixed, "moving.nrrd": inputs.moving}
        extras["picture.png"] = draw_picture(inputs, result, credit)
        if credit:
            extras["LICENSE.md"] = LICENCE.read_bytes()
        io.write_results(folder, inputs, result, overwrite=overwrite, extras=extras)
    if phantom:
        errors = "{true_error_before_mm:.2f} mm before, {true_error_mm:.2f} mm after".format(**quality)
        print(f"Error against the known deformation: {errors}")
    print_summary(result.report, folder)
    print(f"Look at {folder / 'picture.png'}")
