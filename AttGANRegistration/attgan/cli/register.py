"""`attgan register`."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attgan.cli.options import add_settings, given_settings
from attgan.cli.report_options import add_report_options, given_reporting, pass_fail_lines
from attgan.job import EXTRA_INPUTS, ROLES, part_of
from attgan.settings import LINEAR_METHODS, Settings
from attgan.system.process import fetch_memory_meanwhile, give_back_memory

HELP = "register a moving image to a fixed one"
_BYTES_PER_VOXEL = 85  # about the least that a deformable registration takes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fixed", type=Path, metavar="FIXED", help="the image that stays: a file, or a DICOM folder")
    parser.add_argument("moving", type=Path, metavar="MOVING", help="the image that is deformed")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    for name, text in EXTRA_INPUTS.items():
        action, more = ("append", "; repeat it for a list as ANTs takes it") if name == "initial" else ("store", "")
        parser.add_argument(f"--{name.replace('_', '-')}", action=action, type=Path, metavar="FILE", help=text + more)
    add_result_options(parser)
    add_settings(parser, Settings)


def add_result_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--report", action="store_true", help="also write report.html, pass or fail, and volume change")
    parser.add_argument(
        "--image-format", choices=("nrrd", "nii.gz"), default="nrrd", help="of the volumes (default: nrrd)"
    )
    parser.add_argument(
        "--transform-format", choices=("nrrd", "nii.gz", "h5"), default="nrrd", help="of the fields (default: nrrd)"
    )
    add_report_options(parser)


def run(arguments: argparse.Namespace) -> None:
    from attgan import io
    from attgan.cli.carried_flags import flag_lines
    from attgan.cli.progress import progress_bar
    from attgan.cli.subject import require_drawn
    from attgan.io.inputs import read_inputs
    from attgan.io.results.pair import SEGMENTS
    from attgan.workflows import read_with_layers, report_files, report_names

    settings = Settings.from_preset(**given_settings(arguments, Settings))
    reporting = given_reporting(arguments)
    paths = {name: path for name in ROLES if (path := getattr(arguments, name))}
    later_starts = []
    if arguments.initial:
        paths["initial"], *later_starts = arguments.initial
    sources = [*paths.values(), *later_starts]
    pages = report_names(paths) if arguments.report else []
    pages += [SEGMENTS] * str(arguments.moving_labels).lower().endswith(".seg.nrrd")
    io.check_output_folder(arguments.output, arguments.overwrite, sources, pages, settings.attention)
    with progress_bar() as progress:
        progress("Reading", 0)
        if arguments.report:
            inputs, layers = read_with_layers(paths, later_starts)
            require_drawn(*layers.values())
        else:
            inputs = read_inputs(paths, later_starts, by_name=True)
            layers = {}
        if settings.method not in LINEAR_METHODS and not settings.memory:
            fetch_memory_meanwhile(_BYTES_PER_VOXEL * inputs.fixed.array.size)
        from attgan.pipeline import register  # after reading, so that a bad file is refused without waiting for torch

        result = register(inputs, settings, progress)
        extras = {}
        if arguments.report:
            extras = report_files(inputs, layers, paths, result, reporting, part_of(progress, 1, 1))
        progress("Writing", 1)
        give_back_memory()  # for the system to write the files with
        formats = {"image_format": arguments.image_format, "transform_format": arguments.transform_format}
        io.write_results(
            arguments.output, inputs, result, overwrite=arguments.overwrite, extras=extras, sources=sources, **formats
        )
    flagged = [] if arguments.report else flag_lines(inputs, result, arguments.output)  # a report has its own
    print_summary(result.report, arguments.output, flagged)
    if arguments.fixed_labels and not (arguments.moving_labels or arguments.report):
        print("The fixed labels were not used: add --report for their volume change.")


def print_summary(report: dict[str, Any], folder: Path, flagged: Sequence[str] = ()) -> None:
    quality = report["quality"]
    print(f"Registered in {report['seconds']['total']:.1f} s on {report['device']}, by the metric {report['metric']}.")
    print(f"Local correlation: {quality['correlation_before']:.2f} before, {quality['correlation_after']:.2f} after")
    print(f"Folded cells: {quality['folded_cells']}; inverse error: {quality['inverse_error_mm']:.3f} mm")
    if quality.get("dice") is not None:
        print(f"Mean Dice: {quality['dice']:.3f}")
    if "landmark_error_mm" in quality:
        before = quality["landmark_error_before_mm"]
        after = quality["landmark_error_mm"]
        print(f"Landmark error: {before:.2f} mm before, {after:.2f} mm after")
    if "guide_error_mm" in quality:
        print(f"Distance left at the guides: {quality['guide_error_mm']:.2f} mm")
    if left_out := quality.get("landmarks_left_out"):
        print(f"Landmarks left out of the error, since they guided: {left_out}")
    if figures := report.get("inspection"):
        print(f"Verdict: {figures['verdict']['headline']}", *pass_fail_lines(figures), sep="\n")
    for line in flagged:
        print(line)
    for warning in report["warnings"]:
        print(f"Warning: {warning}", file=sys.stderr)
    print(f"Results are in {folder}" + "; open report.html" * ("inspection" in report))
