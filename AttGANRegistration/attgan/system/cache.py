"""The files of any cache. One that is damaged counts as absent, and one that cannot be written is done without."""

from __future__ import annotations

import hashlib
import os
import shutil
from contextlib import suppress
from pathlib import Path

_CHECKSUM_BYTES = 32


def read_entry(path: Path) -> bytes | None:
    """Exactly what `write_entry` stored under this name, or None."""
    try:
        stored = path.read_bytes()
    except OSError:
        return None
    content = stored[:-_CHECKSUM_BYTES]
    checksum = stored[-_CHECKSUM_BYTES:]
    return content if checksum == _checksum(path, content) else None


def write_entry(path: Path, content: bytes, leave_free: int = 0) -> None:
    """Replace the entry in one step, unless that would leave fewer than `leave_free` bytes on its disk."""
    partial = path.with_suffix(f".{os.urandom(8).hex()}.partial")
    try:
        with suppress(OSError):
            path.parent.mkdir(0o700, parents=True, exist_ok=True)  # it may hold copies of scans
            if not leave_free or shutil.disk_usage(path.parent).free > len(content) + leave_free:
                partial.write_bytes(content + _checksum(path, content))
                partial.replace(path)
    finally:
        with suppress(OSError):
            partial.unlink()


def _checksum(path: Path, content: bytes) -> bytes:
    """With the name, so that a whole entry in another's place is not taken for it."""
    checksum = hashlib.sha256(path.name.encode())
    checksum.update(content)
    return checksum.digest()
