"""The options of `attgan sequence` that say what is drawn where."""

from __future__ import annotations

import argparse
from pathlib import Path
from typing import Any

from attgan.errors import InputError
from attgan.heart.roles import TITLES


def add_heart_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("outlines")
    group.add_argument("--labels", type=Path, metavar="FILE", help="a label map or .seg.nrrd of the reference frame")
    group.add_argument(
        "--also-labels",
        nargs=2,
        action="append",
        default=[],
        metavar=("N", "FILE"),
        help="the outlines of frame N, such as end-systole, which the result then passes through; may be repeated",
    )
    for role, title in TITLES.items():
        side = "" if role == "right_ventricle" else "left ventricle's "
        option = f"--{role.replace('_', '-')}"
        group.add_argument(option, metavar="LABEL", help=f"the {side}{title}: a label value or a segment's name")
    group.add_argument(
        "--exclude-slices",
        type=_numbers,
        nargs="+",
        action="extend",
        default=[],
        metavar="N",
        help="leave these slices, counted from 0, out of the volumes and strains",
    )
    group.add_argument(
        "--end-diastole", type=int, metavar="N", help="that frame (default: where the cavity is largest)"
    )


def heart_keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those that `register_cine` takes in another form."""
    for frame, _ in arguments.also_labels:
        if not frame.isdecimal():
            raise InputError(f"--also-labels takes a frame's number, from 0, and then a file; {frame!r} is no number")
    return {
        "also_labels": [(int(frame), Path(file)) for frame, file in arguments.also_labels],
        "exclude_slices": [number for listed in arguments.exclude_slices for number in listed],
    }


def _numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",") if part]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of slices, such as 0,1,11") from None
