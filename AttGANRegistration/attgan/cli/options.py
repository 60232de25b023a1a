"""Command-line options made from the declared settings, and a command's line of usage."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from dataclasses import fields
from pathlib import Path
from typing import Any

_PLACEHOLDERS = {
    "model": "FILE",
    "start_from": "FILE",
    "credit": "TEXT",
    "finest_spacing": "MM",
    "spacing": "MM",
    "memory": "GB",
    "gradient_sigma": "VOXELS",
    "field_sigma": "VOXELS",
}


def short_usage(parser: argparse.ArgumentParser) -> str:
    """Only what must be given. It precedes the message about any mistake, which thirty lines of options would bury."""
    needed = sorted((it for it in parser._actions if it.required), key=lambda it: bool(it.option_strings))
    words = []
    for action in needed:
        placeholder = action.metavar or action.dest.upper()
        if isinstance(placeholder, tuple):
            placeholder = " ".join(placeholder)
        words += [*action.option_strings[:1], f"{placeholder}..." if action.nargs == "+" else f"{placeholder}"]
    return " ".join(["%(prog)s", *words, "[options]"])


def add_settings(
    parser: argparse.ArgumentParser,
    kind: Any,
    only: Collection[str] = (),
    defaults: dict[str, Any] | None = None,
    texts: dict[str, str] | None = None,
) -> None:
    """One option for each setting. An option that is not given stays unset, so that a preset can fill it.

    `defaults` and `texts` are for the help, where a command has its own.
    """
    group = parser.add_argument_group("settings")
    for declared in fields(kind):
        if only and declared.name not in only:
            continue
        name = declared.name.replace("_", "-")
        text = (texts or {}).get(declared.name, declared.metadata["help"])
        default = (defaults or {}).get(declared.name, declared.default)
        common: dict[str, Any] = {"dest": declared.name, "default": argparse.SUPPRESS}
        if default is True:
            group.add_argument(f"--no-{name}", action="store_false", help=f"do not {text}", **common)
        elif default is False:
            group.add_argument(f"--{name}", action="store_true", help=text, **common)
        else:
            text += "" if default == "" else f" (default: {default})"
            choices = declared.metadata["choices"]
            metavar = None if choices else _PLACEHOLDERS.get(declared.name, "N" if type(default) is int else "X")
            group.add_argument(f"--{name}", type=type(default), choices=choices, metavar=metavar, help=text, **common)


def add_label_names(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--label-names", type=Path, metavar="FILE", help="a CSV table with the columns label and name")


def keywords(arguments: argparse.Namespace, *own: str) -> dict[str, Any]:
    """Every option is a keyword of the command's function in the API, but for those that are the command's `own`."""
    return {name: value for name, value in vars(arguments).items() if name not in ("run", *own)}


def given_settings(arguments: argparse.Namespace, kind: Any) -> dict[str, Any]:
    return {declared.name: getattr(arguments, declared.name) for declared in fields(kind) if declared.name in arguments}
