"""The folder of files that a registration leaves."""

from __future__ import annotations

import json
import math
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.io.itk_writing import write_affine, write_field, write_image
from attgan.io.markups import write_markups
from attgan.io.output_folder import AFFINE, IMAGE_FORMATS, POINTS, REPORT, TRANSFORM_FORMATS, files_to_replace
from attgan.io.staging import staging_folder, swap_in
from attgan.job import Inputs, Result


def write_results(
    folder: str | Path,
    inputs: Inputs,
    result: Result,
    *,
    overwrite: bool = False,
    image_format: str = "nrrd",
    transform_format: str = "nrrd",
    extras: Mapping[str, Volume | bytes] | None = None,
) -> None:
    """Write every result, and `extras` by file name, or raise and leave the folder as it was.

    The saved report gains the list `files`, by which a later run knows what it may remove.
    """
    for chosen, known in ((image_format, IMAGE_FORMATS), (transform_format, TRANSFORM_FORMATS)):
        if chosen not in known:
            raise InputError(f"the output format {chosen!r} is not one of {', '.join(known)}")
    writers: dict[str, Callable[[Path], None]] = {
        f"transform.{transform_format}": partial(write_field, result.transform.forward, inputs.fixed.grid),
        f"inverse.{transform_format}": partial(write_field, result.transform.inverse, inputs.moving.grid),
        AFFINE: partial(write_affine, result.transform.forward.linear),
        f"warped.{image_format}": partial(write_image, result.warped),
        f"jacobian.{image_format}": partial(write_image, result.jacobian),
    }
    if result.labels is not None:
        writers[f"labels.{image_format}"] = partial(write_image, result.labels)
    if result.points is not None:
        writers[POINTS] = partial(write_markups, result.points)
    for name, content in (extras or {}).items():
        writers[name] = partial(_write_extra, content)
    # Last in and first out, so that a folder with a report is complete even after a killed process.
    writers[REPORT] = partial(_write_report, {**result.report, "files": [*writers, REPORT]})

    folder = Path(folder)
    volumes = (inputs.fixed, inputs.moving, inputs.moving_labels, inputs.fixed_labels)
    sources = [volume.name for volume in volumes if volume is not None]
    with staging_folder(folder) as staging:
        for name, write in writers.items():
            write(staging / name)
        swap_in(staging, list(writers), files_to_replace(folder, writers, overwrite, sources))


def _write_extra(content: Volume | bytes, path: Path) -> None:
    if isinstance(content, Volume):
        write_image(content, path)
    else:
        path.write_bytes(content)


def _write_report(report: dict[str, Any], path: Path) -> None:
    path.write_text(json.dumps(_plain(report), indent=2, allow_nan=False) + "\n", encoding="utf-8")


def _plain(value: Any) -> Any:
    """The value in strict JSON's terms: no numpy types, and null for a number that is not finite."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
