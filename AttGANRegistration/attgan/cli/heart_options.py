"""The options of `attgan sequence` that say what is drawn where."""

from __future__ import annotations

import argparse
from pathlib import Path

from attgan.errors import InputError
from attgan.heart.outlines import Outline
from attgan.heart.roles import TITLES, Roles
from attgan.images.cine import Cine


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
        group.add_argument(_option(role), metavar="LABEL", help=f"the {side}{title}: a label value or a segment's name")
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


def label_files(arguments: argparse.Namespace) -> dict[int, Path]:
    """By frame."""
    files = {arguments.reference: arguments.labels} if arguments.labels else {}
    for frame, file in arguments.also_labels:
        if not frame.isdecimal():
            raise InputError(f"--also-labels takes a frame's number, from 0, and then a file; {frame!r} is no number")
        if int(frame) in files:
            raise InputError(f"frame {frame} is given two sets of labels; those of --labels are the reference frame's")
        files[int(frame)] = Path(file)
    return files


def given_outlines(arguments: argparse.Namespace, cine: Cine) -> tuple[dict[int, Outline], Roles]:
    from attgan.io.images.cines import read_outlines

    drawn, names = read_outlines(label_files(arguments), cine.grid)
    labels = {}
    for role in TITLES:
        if (given := getattr(arguments, role)) is not None:
            if not drawn:
                raise InputError(f"{_option(role)} names one of the structures of --labels, so give that too")
            labels[role] = _label(_option(role), given, names)
    excluded = tuple(number for listed in arguments.exclude_slices for number in listed)
    return drawn, Roles(**labels, excluded_slices=excluded, end_diastole=arguments.end_diastole, names=names)


def _label(option: str, given: str, names: dict[int, str]) -> int:
    """A segment's name comes first, since it may be a number."""
    for value, name in names.items():
        if name == given:
            return value
    if given.isdecimal():
        return int(given)
    if not names:
        raise InputError(f"{option} {given}: a label map has no names, so give the label's value")
    raise InputError(f"{option} {given}: there is no such segment; there are {', '.join(map(repr, names.values()))}")


def _option(role: str) -> str:
    return f"--{role.replace('_', '-')}"


def _numbers(text: str) -> list[int]:
    try:
        return [int(part) for part in text.split(",") if part]
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is not a list of slices, such as 0,1,11") from None
