"""The chain of transforms that `apply` and `inspect` take, and how they warn of what it holds."""

from __future__ import annotations

import argparse
import sys
from functools import reduce
from pathlib import Path

from attgan.errors import InputError
from attgan.transforms.chain import Chain


def add_chain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "transforms",
        type=Path,
        nargs="+",
        metavar="TRANSFORM",
        help="an ITK transform, a displacement field or a folder of results; list several from the fixed image to "
        "the moving one, as for antsApplyTransforms",
    )
    parser.add_argument(
        "--invert",
        type=int,
        action="append",
        default=[],
        metavar="N",
        help="use the inverse of the Nth TRANSFORM, counted from 1; may be repeated",
    )


def given_chain(arguments: argparse.Namespace) -> Chain:
    from attgan.io import read_transform

    for place in arguments.invert:
        if not 1 <= place <= len(arguments.transforms):
            raise InputError(f"--invert {place}: the transforms are numbered from 1 to {len(arguments.transforms)}")
    chains = enumerate(map(read_transform, arguments.transforms), 1)
    return reduce(Chain.then, (chain.inverted() if place in arguments.invert else chain for place, chain in chains))


def warn(sentence: str) -> None:
    from tqdm import tqdm

    tqdm.write(f"Warning: {sentence}", sys.stderr)  # above the progress bar, if there is one
