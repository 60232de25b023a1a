"""Which files are results, whether a run may write them, and that a single one appears whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from attgan.errors import InputError
from attgan.io.input_file import suffix_among
from attgan.io.input_parts import identity, input_files
from attgan.io.results.stored_reports import (
    AFFINE,
    BATCH,
    DOSE,
    EVALUATION,
    EXPORT,
    FUSION,
    INSPECTION,
    POINTS,
    RELIABILITY,
    REPORT,
    TEMPLATE,
    listed_in_report,
    read_document,
    read_report,
)
from attgan.system.atomic import real_path, staging_folder, wait_for_turn

IMAGE_FORMATS = ("nrrd", "nii.gz")
TRANSFORM_FORMATS = ("nrrd", "nii.gz", "h5")
_WORKS = {
    REPORT: "a registration",
    INSPECTION: "an inspection",
    RELIABILITY: "a cohort's reliability",
    EVALUATION: "an evaluation",
    BATCH: "a batch",
    FUSION: "a fusion of labels",
    TEMPLATE: "a template",
    DOSE: "a sum of doses",
    EXPORT: "an export",
}
_MOST_NAMED = 8
_RESULT_NAMES = (
    REPORT,
    AFFINE,
    POINTS,
    *(f"{stem}.{suffix}" for stem in ("transform", "inverse") for suffix in TRANSFORM_FORMATS),
    *(f"{stem}.{suffix}" for stem in ("warped", "jacobian", "likely_error", "labels") for suffix in IMAGE_FORMATS),
)


def check_output_folder(
    folder: str | Path,
    overwrite: bool,
    inputs: Iterable[str | Path] = (),
    extras: Iterable[str] = (),
    attention: bool = False,
) -> None:
    """Refuse, before the work starts, a folder that the results could not or should not go to. Leaves no trace.

    Args:
        folder: Where `write_results` is to write.
        overwrite: Whether earlier results may be replaced.
        inputs: Files that must stay.
        extras: The names of files that will be written besides the usual ones.
        attention: Whether attention maps will be written.
    """
    # The maps' scales are not known until the work is done, so a map of any scale is in the way.
    patterns = [attention_name("[0-9]*mm", suffix) for suffix in IMAGE_FORMATS] if attention else []
    maps = sorted(path.name for pattern in patterns for path in real_path(folder).glob(pattern))
    check_folder(Path(folder), [*_RESULT_NAMES, *extras, *maps], overwrite, inputs, REPORT)


def attention_name(scale: str, image_format: str) -> str:
    return f"attention_{scale.replace(' ', '')}.{image_format}"


def check_folder(folder: Path, names: list[str], overwrite: bool, inputs: Iterable[str | Path], report: str) -> None:
    try:
        if real_path(folder).is_file():
            raise InputError(f"{folder}: this is a file, and the results need a folder")
        with staging_folder(folder) as staging:
            wait_for_turn(staging)
            files_to_replace(folder, names, overwrite, inputs, report)
    except OSError as error:
        raise InputError(f"{folder}: cannot write there ({error.strerror})" if error.errno else str(error)) from error


def files_to_replace(
    folder: Path, names: Iterable[str], overwrite: bool, inputs: Iterable[str | Path], report: str
) -> list[str]:
    """The files that writing `names` replaces or leaves stale. Refuses those that must stay."""
    real = real_path(folder)
    for other, work in _WORKS.items():
        if other != report and listed_in_report(real, other):
            raise InputError(f"{folder}: this folder holds the results of {work}; choose another output folder")
    if read_document(real / report) is not None and not read_report(real, report):
        raise InputError(f"{folder / report}: attgan did not write this, so it stays; choose another output folder")
    candidates = dict.fromkeys([report, *names, *listed_in_report(real, report)])
    for parent in {Path(name).parent for name in candidates}:
        if (real / parent).is_file():
            raise InputError(
                f"{folder / parent}: this file has the name of a folder of results; choose another output folder"
            )
    present = [name for name in candidates if os.path.lexists(real / name)]
    sources = input_files(inputs) if present else {}
    for name in present:
        if (real / name).is_dir():
            raise InputError(f"{folder / name}: this folder has the name of a result; choose another output folder")
        if source := sources.get(identity(real / name)):
            raise InputError(
                f"{source}: this input could be replaced or removed as the result {name}; choose another output folder"
            )
    if present and not overwrite:
        named = ", ".join(present[:_MOST_NAMED]) + (", ..." if present[_MOST_NAMED:] else "")
        raise InputError(f"{folder}: the folder already holds results ({named}); choose another, or use --overwrite")
    return present


def require_suffix(path: Path, suffixes: Sequence[str], kind: str) -> str:
    suffix = suffix_among(path, suffixes)
    if suffix is None:
        raise InputError(f"{path}: the name of {kind} to write ends in {', '.join(suffixes)}")
    return suffix


def check_output_file(path: Path, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    """Refuse, before the work starts, a file that could not or should not be written. Leaves no trace."""
    try:
        real = _place_of(path)
        if real.is_dir():
            raise InputError(f"{path}: this is a folder; give the name of a file")
        if real.exists() and identity(real) in input_files(inputs):
            raise InputError(f"{path}: this is one of the inputs, which are never replaced; choose another name")
        _require_room(path, overwrite)
        with staging_folder(path.parent):
            pass
    except OSError as error:
        raise InputError(f"{path}: cannot write there ({error.strerror})" if error.errno else str(error)) from error


@contextmanager
def staged_file(path: Path, overwrite: bool = True) -> Iterator[Path]:
    """Yield a place to write, with a lower-case name as ITK needs. Its file takes that of `path` if all goes well."""
    with staging_folder(path.parent) as staging:
        staged = staging / path.name.lower()
        yield staged
        wait_for_turn(staging)
        _require_room(path, overwrite)  # Another run may have written it meanwhile.
        staged.replace(_place_of(path))


def _require_room(path: Path, overwrite: bool) -> None:
    if os.path.lexists(_place_of(path)) and not overwrite:
        raise InputError(f"{path}: this file exists; choose another name, or use --overwrite")


def _place_of(path: Path) -> Path:
    return real_path(path.parent) / path.name
