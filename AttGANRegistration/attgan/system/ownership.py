"""Whether the process that made a working folder still lives. Slicer has no filelock, so this asks the system."""

from __future__ import annotations

import errno
import functools
import os
import shutil
import socket
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

_OWNER, _TEMPORARY = ".owner", "attgan-"
_QUIET_SECONDS = 600
_HELD = (errno.EACCES, errno.EAGAIN)


@contextmanager
def owning(folder: Path) -> Iterator[None]:
    """The system frees the lock of a process that dies."""
    with (folder / _OWNER).open("wb", buffering=0) as file:
        with suppress(OSError):  # Some network drives have no locks.
            _lock(file)
            file.write(_this_machine())  # only now, so that a name vouches for the lock
        yield


@contextmanager
def taking_over(folder: Path, now: float) -> Iterator[bool]:
    """Whether its owner is gone. If so, no other process takes it over until the block ends.

    A lock may not reach another machine, so a folder from there counts as left once nothing in it changes any more.
    `now` is by the drive's clock.
    """
    try:
        file = (folder / _OWNER).open("r+b", buffering=0)
    except OSError:  # It has none, or is another user's.
        yield _is_quiet(folder, now)
        return
    with file:
        try:
            is_vouched_for = file.read() == _this_machine()  # Windows refuses to read what is locked.
            if is_vouched_for:
                file.seek(0)
                _lock(file)
        except OSError as error:
            is_left = error.errno not in _HELD and _is_quiet(folder, now)
        else:
            is_left = is_vouched_for or _is_quiet(folder, now)
        yield is_left


@contextmanager
def temporary_folder(place: Path) -> Iterator[Path]:
    """A private one. Those that killed processes left in this place go, since they may hold a patient's images."""
    _clear_once(place)
    made = tempfile.TemporaryDirectory(prefix=_TEMPORARY, dir=place, ignore_cleanup_errors=True)
    with made as name, owning(folder := Path(name)):
        yield folder


@functools.cache
def _clear_once(place: Path) -> None:
    for folder in place.glob(f"{_TEMPORARY}*"):
        if os.path.exists(folder / _OWNER) and not folder.is_symlink():  # noqa: PTH110 (pathlib raises if it is closed)
            with taking_over(folder, time.time()) as is_left:
                pass
            if is_left:
                shutil.rmtree(folder, ignore_errors=True)


def _this_machine() -> bytes:
    return f"{socket.gethostname()}\n".encode(errors="replace")


def _is_quiet(folder: Path, now: float) -> bool:
    try:
        return all(now - path.lstat().st_mtime > _QUIET_SECONDS for path in (folder, *folder.rglob("*")))
    except OSError:
        return False


def _lock(file: BinaryIO) -> None:
    if sys.platform == "win32":
        import msvcrt

        msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
    else:
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
