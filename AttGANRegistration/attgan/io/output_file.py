"""A single file as a result: whether it may be written, and that it appears whole or not at all."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from attgan.errors import InputError
from attgan.io.input_file import suffix_among
from attgan.io.output_folder import input_files
from attgan.staging import staging_folder


def require_suffix(path: Path, suffixes: Sequence[str], kind: str) -> str:
    suffix = suffix_among(path, suffixes)
    if suffix is None:
        raise InputError(f"{path}: the name of {kind} to write ends in {', '.join(suffixes)}")
    return suffix


def check_output_file(path: Path, overwrite: bool, inputs: Iterable[str | Path]) -> None:
    """Refuse, before the work starts, a file that could not or should not be written. Leaves no trace."""
    try:
        if path.is_dir():
            raise InputError(f"{path}: this is a folder; give the name of a file")
        if path.exists() and any(path.samefile(source) for source in input_files(inputs)):
            raise InputError(f"{path}: this is one of the inputs, which are never replaced; choose another name")
        if path.exists() and not overwrite:
            raise InputError(f"{path}: this file exists; choose another name, or use --overwrite")
        with staging_folder(path.parent):
            pass
    except OSError as error:
        raise InputError(f"{path}: cannot write there ({error.strerror})" if error.errno else str(error)) from error


@contextmanager
def staged_file(path: Path) -> Iterator[Path]:
    """Yield a place to write, with a lower-case name as ITK needs. Its file takes that of `path` if all goes well."""
    with staging_folder(path.parent) as staging:
        staged = staging / path.name.lower()
        yield staged
        staged.replace(path)
