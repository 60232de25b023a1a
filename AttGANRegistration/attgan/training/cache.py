"""Prepared scans on disk, so that a run that resumes, or another on the same scans, need not align them again."""

from __future__ import annotations

import hashlib
import uuid
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import numpy as np

from attgan import __version__

Content = TypeVar("Content")
Arrays = dict[str, np.ndarray]


@dataclass(frozen=True)
class Source(Generic[Content]):
    """A scan that is read only if it is needed. `key` changes whenever its content does."""

    key: str
    read: Callable[[], Content]


def digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def cached(folder: Path | None, key: object, prepare: Callable[[], Arrays]) -> Arrays:
    if folder is None:
        return prepare()
    path = folder / f"{digest(key, __version__)}.npz"
    if not path.exists():
        arrays = prepare()
        folder.mkdir(0o700, parents=True, exist_ok=True)  # it holds copies of the scans
        partial = path.with_suffix(f".{uuid.uuid4().hex}.npz")
        try:
            np.savez(partial, **arrays)  # type: ignore[arg-type]
            with suppress(PermissionError):  # on Windows, if another process was faster and is reading its copy
                partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    with np.load(path) as file:
        return dict(file)
