"""`attgan register`."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from pathlib import Path

from attgan.cli.options import add_label_names, add_settings, keywords
from attgan.cli.report_options import add_report_options, pass_fail_lines
from attgan.cli.verdict import print_verdict
from attgan.job import EXTRA_INPUTS
from attgan.report.schema import PairReport
from attgan.settings import Settings

HELP = "register a moving image to a fixed one"
_MOST_LISTED = 5


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("fixed", type=Path, metavar="FIXED", help="the image that stays: a file, or a DICOM folder")
    parser.add_argument("moving", type=Path, metavar="MOVING", help="the image that is deformed")
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="DIR", help="the folder for the results")
    parser.add_argument("--overwrite", action="store_true", help="replace earlier results in that folder")
    for name, text in EXTRA_INPUTS.items():
        action, more = ("append", "; repeat it for a list as ANTs takes it") if name == "initial" else ("store", "")
        kind, metavar = (_file_or_number, "FILE|N") if name == "region" else (Path, "FILE")
        parser.add_argument(f"--{name.replace('_', '-')}", action=action, type=kind, metavar=metavar, help=text + more)
    add_label_names(parser)
    add_result_options(parser)
    add_settings(parser, Settings)


def _file_or_number(text: str) -> Path | int:
    """A folder whose name is a number is given as ./1."""
    return int(text) if text.removeprefix("-").isdecimal() else Path(text)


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
    from attgan.api.carried_flags import result_flags
    from attgan.api.registering import register
    from attgan.cli.progress import progress_bar

    with progress_bar() as progress:
        result = register(**keywords(arguments), progress=progress)
    flagged = []
    if not arguments.report:  # A report has its own.
        flagged = _flag_lines(result_flags(result.inputs, result.volumes, arguments.output))
    print_summary(result.report, arguments.output, flagged)
    if arguments.fixed_labels and not (arguments.moving_labels or arguments.report):
        print("The fixed labels were not used: add --report for their volume change.")


def _flag_lines(flags: list[tuple[str, str]]) -> list[str]:
    """They are no warnings: any atlas loses a speck or two."""
    if not flags:
        return []
    lines = ["Carried labels that need a look:", *(f"  {name}: {words}" for name, words in flags[:_MOST_LISTED])]
    if len(flags) > _MOST_LISTED:
        lines.append(f"  and {len(flags) - _MOST_LISTED} more; --report lists them all")
    return lines


def print_summary(report: PairReport, folder: Path, flagged: Sequence[str] = ()) -> None:
    quality = report["quality"]
    print(f"Registered in {report['seconds']['total']:.1f} s on {report['device']}, by the metric {report['metric']}.")
    print(
        "Local correlation: {local_correlation_before:.2f} before, {local_correlation_after:.2f} after".format(
            **quality
        )
    )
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
        print(*pass_fail_lines(figures), sep="\n")
    for line in flagged:
        print(line)
    print_verdict(report["verdict"], report["worst_places"])
    advice = "; open report.html" if "inspection" in report else ""
    print(f"Results are in {folder}{advice}")
