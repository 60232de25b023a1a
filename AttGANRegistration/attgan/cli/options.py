"""Command-line options made from the declared settings."""

from __future__ import annotations

import argparse
from collections.abc import Collection
from dataclasses import fields
from typing import Any


def add_settings(
    parser: argparse.ArgumentParser, kind: Any, only: Collection[str] = (), defaults: dict[str, Any] | None = None
) -> None:
    """One option for each setting. An option that is not given stays unset, so that a preset can fill it.

    `defaults` are for the help text, where a command has its own.
    """
    group = parser.add_argument_group("settings")
    for declared in fields(kind):
        if only and declared.name not in only:
            continue
        name, text = declared.name.replace("_", "-"), declared.metadata["help"]
        default = (defaults or {}).get(declared.name, declared.default)
        common: dict[str, Any] = {"dest": declared.name, "default": argparse.SUPPRESS}
        if default is True:
            group.add_argument(f"--no-{name}", action="store_false", help=f"do not {text}", **common)
        elif default is False:
            group.add_argument(f"--{name}", action="store_true", help=text, **common)
        else:
            text += "" if default == "" else f" (default: {default})"
            group.add_argument(
                f"--{name}", type=type(default), choices=declared.metadata["choices"], help=text, **common
            )


def given_settings(arguments: argparse.Namespace, kind: Any) -> dict[str, Any]:
    return {declared.name: getattr(arguments, declared.name) for declared in fields(kind) if declared.name in arguments}
