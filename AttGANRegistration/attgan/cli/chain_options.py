"""The chain of transforms that `apply` and `inspect` take."""

from __future__ import annotations

import argparse
from pathlib import Path


def add_chain(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "transform",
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
