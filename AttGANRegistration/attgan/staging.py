"""Makes a set of files appear whole or not at all."""

from __future__ import annotations

import shutil
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `folder`, from which files move by renaming.

    It is removed afterwards, and so are the folders made for it that stayed empty.
    """
    staging = folder / f".attgan-{uuid.uuid4().hex[:12]}"  # Not mkdtemp: on Windows its files would stay private.
    made = [parent for parent in staging.parents if not parent.exists()]
    try:
        staging.mkdir(parents=True)
        yield staging
    except OSError as error:
        raise OSError(f"{folder}: cannot write there ({error.strerror or error})") from error
    finally:
        shutil.rmtree(staging, ignore_errors=True)
        for parent in made:
            with suppress(OSError):
                parent.rmdir()


def swap_in(staging: Path, new: Sequence[str], old: Sequence[str]) -> None:
    """Take the `old` files out of the folder and move the staged `new` ones in, in order. Undone if interrupted.

    A name may lead into a subfolder, which is made as needed and goes with its last file.
    """
    folder, aside = staging.parent, staging / ".earlier"
    aside.mkdir()
    moves = [(folder / name, aside / name) for name in old] + [(staging / name, folder / name) for name in new]
    begun = []
    try:
        for source, target in moves:
            target.parent.mkdir(exist_ok=True)
            begun.append((source, target))
            source.replace(target)
    except BaseException:
        for source, target in reversed(begun):
            if not source.exists():  # The last move may not have happened.
                with suppress(FileNotFoundError):
                    target.replace(source)
        raise
    finally:
        for subfolder in {(folder / name).parent for name in (*old, *new)} - {folder}:
            with suppress(OSError):
                subfolder.rmdir()
