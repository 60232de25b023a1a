"""Calling ITK's file libraries: with names that they can open on every system, and without what they print.

SimpleITK hands a name on as UTF-8, and on Windows ITK opens those bytes in the ANSI code page: it then misses the file,
or writes another. So ITK is given only ASCII, on every system alike.
"""

from __future__ import annotations

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from attgan.io.images.text_headers import read_detached_header
from attgan.system.ownership import temporary_folder

_STDERR = 2
_stderr_lock = threading.Lock()


def ascii_folder() -> AbstractContextManager[Path]:
    """A private temporary folder. The usual place for one has the user's name in its path."""
    if (usual := tempfile.gettempdir()).isascii():
        return temporary_folder(Path(usual))
    return temporary_folder(Path(os.environ["SYSTEMROOT"], "Temp") if os.name == "nt" else Path("/tmp"))


@contextmanager
def itk_path(path: Path) -> Iterator[str]:
    """A name under which ITK can read this file, and the data files that it names, until the block ends."""
    header = read_detached_header(path)
    if all(str(file).isascii() for file in (path, *(header.files if header else ()))):
        yield str(path)
        return
    with ascii_folder() as folder:
        alias = folder / _ascii_name(path, "image")
        if header:
            names = [_ascii_name(file, f"data{number}") for number, file in enumerate(header.files)]
            alias.write_bytes(header.naming(names))
            for file, name in zip(header.files, names, strict=True):
                with suppress(FileNotFoundError):  # ITK tells of it, once the voxels are wanted.
                    _link_or_copy(file, folder / name)
        else:
            _link_or_copy(path, alias)
        yield str(alias)


@contextmanager
def itk_output_path(path: Path) -> Iterator[Path]:
    """A place where ITK can write. What it holds when the block ends is moved to `path`."""
    if str(path).isascii():
        yield path
        return
    with ascii_folder() as folder:
        place = folder / "there"
        try:
            place.symlink_to(path.parent.absolute(), target_is_directory=True)  # so that no room is needed here
        except OSError:  # Windows lets few users make links.
            place = folder
        yield (alias := place / _ascii_name(path, "written"))
        if place == folder:
            shutil.copyfile(alias, path)  # Moved, it would keep this folder's private permissions.
        else:
            path.with_name(alias.name).replace(path)


def _ascii_name(path: Path, stem: str) -> str:
    """With the suffixes by which ITK knows the format."""
    suffixes = path.suffixes[-2:] if path.suffix.lower() == ".gz" else [path.suffix]
    return stem + "".join(suffix for suffix in suffixes if suffix.isascii() and suffix[1:].isalnum())


def _link_or_copy(file: Path, alias: Path) -> None:
    try:
        alias.symlink_to(file.absolute())
    except OSError:  # Windows lets few users make links.
        shutil.copyfile(file, alias)


@contextmanager
def captured_messages() -> Iterator[Callable[[], str]]:
    """Yield a function that returns what has been printed so far.

    ITK's own switch for warnings is not enough: MetaIO, niftilib and HDF5 write straight to the process's stderr,
    and MetaIO gives the cause of a failure only there.
    """
    with _stderr_lock, tempfile.TemporaryFile(buffering=0) as log:

        def printed() -> str:
            log.seek(0)
            return log.read().decode(errors="replace")

        terminal = os.dup(_STDERR)
        try:
            os.dup2(log.fileno(), _STDERR)
            yield printed
        finally:
            os.dup2(terminal, _STDERR)
            os.close(terminal)
