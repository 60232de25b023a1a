"""Prepared scans on disk, so that a run that resumes, or another on the same scans, need not align them again."""

from __future__ import annotations

import hashlib
import io
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from attgan import __version__
from attgan.system.cache import read_entry, write_entry

Content = TypeVar("Content")
Arrays = dict[str, np.ndarray]
_ROOM_FOR_THE_RUN = 100_000_000  # bytes; its checkpoints and its model often go to the same disk


@dataclass(frozen=True)
class Source(Generic[Content]):
    """A scan that is read only if it is needed. `key` changes whenever its content does."""

    key: str
    read: Callable[[], Content]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def clear(folder: Path) -> None:
    """Its entries, whole or begun, and the folder if nothing else is in it."""
    with suppress(OSError):
        for path in folder.iterdir():
            if re.fullmatch(r"[0-9a-f]{32}(\.[0-9a-f]+)?\.(npz|partial)", path.name):
                path.unlink(missing_ok=True)
        folder.rmdir()


def cached(folder: Path | None, key: object, prepare: Callable[[], Arrays]) -> Arrays:
    """A damaged entry is prepared again and replaced. One that cannot be stored is done without."""
    if folder is None:
        return prepare()
    path = folder / f"{digest(key, __version__)}.npz"
    if content := read_entry(path):
        with np.load(io.BytesIO(content)) as file:
            return dict(file)
    arrays = prepare()
    packed = io.BytesIO()
    np.savez(packed, **arrays)  # type: ignore[arg-type]
    write_entry(path, packed.getvalue(), _ROOM_FOR_THE_RUN)
    return arrays
