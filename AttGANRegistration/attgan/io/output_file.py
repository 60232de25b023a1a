"""A single file as a result: whether it may be written, and that it appears whole or not at all."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from attgan.errors import InputError
from attgan.io.input_file import suffix_among
from attgan.io.input_parts import identity, input_files
from attgan.staging import real_path, staging_folder, wait_for_turn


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
