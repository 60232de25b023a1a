"""The entry point: exit status 0 is success, 2 is bad input and 1 is a failure."""

from __future__ import annotations

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

from attgan import __version__
from attgan.cli.options import short_usage
from attgan.errors import NO_MEMORY, InputError, is_out_of_memory
from attgan.system.process import exit_after, import_without, tune_process

COMMANDS = (
    "demo",
    "register",
    "batch",
    "fuse",
    "template",
    "sequence",
    "apply",
    "accumulate",
    "export",
    "inspect",
    "reliability",
    "train",
    "evaluate",
)


def run() -> NoReturn:
    exit_after(main)


def main(argv: Sequence[str] | None = None) -> int:
    tune_process()
    words = sys.argv[1:] if argv is None else argv
    parser = argparse.ArgumentParser(
        prog="attgan",
        description="Fold-free deformable image registration.",
        epilog="Start with `attgan demo`. `attgan COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action="version", version=f"attgan {__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:  # the others' imports would only take time
        command = import_module(f"attgan.cli.{name}")
        subparser = commands.add_parser(name, help=command.HELP, description=command.HELP)
        command.add_arguments(subparser)
        subparser.usage = short_usage(subparser)
        subparser.set_defaults(run=command.run)
    if not words:
        parser.exit(2, parser.format_help())
    arguments = parser.parse_args(words)
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that the terminal cannot spell must not fail a finished run.
        sys.stdout.reconfigure(errors="backslashreplace")
    import_without("nibabel", "pydicom")  # It is slow to load, and nibabel would use it only for NIfTI's extensions.
    try:
        return arguments.run(arguments) or 0
    except Exception as error:
        if is_out_of_memory(error):
            print(f"attgan: {NO_MEMORY}", file=sys.stderr)
            return 1
        if not isinstance(error, (InputError, OSError)):
            raise
        print(f"attgan: {error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 1
    except KeyboardInterrupt:
        print("attgan: interrupted", file=sys.stderr)
        return 130
