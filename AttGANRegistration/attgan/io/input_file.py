"""What every reader does before and around its own work."""

from __future__ import annotations

import os
import reprlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from attgan.errors import InputError


@contextmanager
def reading(path: str | Path) -> Iterator[Path]:
    """Yield a file that exists and has content. An InputError from the block gets the file's name put before it."""
    file = Path(path)
    with naming(path):
        if file.is_dir():
            raise InputError("this is a folder, not a file")
        with file.open("rb") as stream:
            if not stream.read(1):
                raise InputError("the file is empty")
        yield file


@contextmanager
def naming(path: object) -> Iterator[None]:
    """What goes wrong in the block becomes an InputError that starts with the path."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file") from error
    except OSError as error:
        raise InputError(f"{path}: the file cannot be read ({error.strerror or error})") from error


def as_path(name: str, value: object) -> Path:
    """Of the argument that is called `name`."""
    text = os.fsdecode(value) if isinstance(value, str | os.PathLike) else ""
    if not text or "\0" in text:
        raise InputError(f"{name} must be a path, not {described(value)}")
    return Path(text)


def described(value: object) -> str:
    """A wrong argument, for a message: a short value as it is, and anything else by its type."""
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return reprlib.repr(value)
    kind = type(value)
    package = kind.__module__.partition(".")[0]
    return f"a value of type {kind.__name__ if package == 'builtins' else f'{package}.{kind.__name__}'}"


def suffix_among(path: Path, suffixes: Iterable[str]) -> str | None:
    """The one of these lower-case suffixes that the name ends with, in any case."""
    return next((suffix for suffix in suffixes if path.name.lower().endswith(suffix)), None)
