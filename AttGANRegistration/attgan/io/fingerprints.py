"""A digest of all that is read for an input. It changes with the content, and not with the name or the date."""

from __future__ import annotations

import hashlib
from functools import partial
from pathlib import Path

from attgan.io.input_file import naming, reading
from attgan.io.input_parts import parts_of

_BLOCK = 1 << 20


def fingerprint_of(path: Path) -> str:
    with naming(path):
        parts = parts_of(path)
    return digest(" ".join(sorted(map(file_digest, parts))))


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


def file_digest(path: Path) -> str:
    total = hashlib.sha256()
    with reading(path), path.open("rb") as stream:
        for block in iter(partial(stream.read, _BLOCK), b""):
            total.update(block)
    return total.hexdigest()
