"""Makes a set of files appear whole or not at all, also beside another run and after a killed one."""

from __future__ import annotations

import itertools
import json
import logging
import os
import random
import shutil
import time
import uuid
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from attgan.system.json_text import parse_json
from attgan.system.ownership import owning, taking_over

_PREFIX, _DIGITS = ".attgan-", 12
_JOURNAL, _EARLIER = ".moves", ".earlier"
_LONGEST_PAUSE, _TRIES_IN_SILENCE = 0.2, 50
_log = logging.getLogger(__name__)

Move = tuple[str, str]
"""From where to where, both within the folder that is written to."""


class UnmovableError(OSError):
    """An earlier file cannot give way. On Windows, that is any file which another program holds open."""

    def __init__(self, name: str, cause: OSError) -> None:
        super().__init__(f"{name} cannot be replaced: {cause.strerror}; close it, if another program has it open")
        self.name = name


def real_path(path: str | Path) -> Path:
    """Where it leads once its folders are made: new/../a is a, though it does not exist until `new` does."""
    return Path(os.path.realpath(path))


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """Yield a hidden folder inside `folder`, from which files move by renaming.

    It is removed afterwards, and so are the folders made for it that stayed empty, and what killed runs left.
    """
    # Not mkdtemp: on Windows its files would stay private.
    staging = real_path(folder) / f"{_PREFIX}{uuid.uuid4().hex[:_DIGITS]}"
    made = [parent for parent in staging.parents if not parent.exists()]
    try:
        staging.mkdir(parents=True)
        with owning(staging):
            _clear_leftovers(staging)
            yield staging
    except OSError as error:
        raise OSError(f"{folder}: cannot write there ({error.strerror or error})") from error
    finally:
        if not _is_half_swapped(staging):  # The earlier files are in it, for the next run to put back.
            shutil.rmtree(staging, ignore_errors=True)
        for parent in made:
            with suppress(OSError):
                parent.rmdir()


def recover(folder: Path) -> None:
    """Put the folder back as it was before any run that was killed while it wrote there."""
    if _stagings_in(folder):
        with staging_folder(folder):
            pass


def wait_for_turn(staging: Path, task: str = "") -> None:
    """From now on, no other run has this task in the folder. The usual task is to swap files in."""
    tries = 0
    hand = f".task-{task}" if task else _JOURNAL
    while True:
        # Of two runs that both raise a hand and then look, at least one sees the other's.
        (staging / hand).touch()
        others = [other for other in _clear_leftovers(staging) if os.path.lexists(other / hand)]
        if not others:
            return
        (staging / hand).unlink()
        tries += 1
        if tries == _TRIES_IN_SILENCE:
            _log.warning("Waiting for another run with the same output, which works in %s.", others[0])
        time.sleep(random.SystemRandom().uniform(0, _LONGEST_PAUSE))


def free_name(folder: Path, file: str, word: str, leaving: Collection[str] = ()) -> str:
    """Such as labels.kept-1.seg.nrrd."""
    stem, _, suffixes = file.partition(".")
    names = (f"{stem}.{word}-{number}.{suffixes}" for number in itertools.count(1))
    return next(name for name in names if name in leaving or not os.path.lexists(folder / name))


def swap_in(staging: Path, new: Sequence[str], old: Sequence[str], renamed: Mapping[str, str] | None = None) -> None:
    """Take the `old` files out of the folder and move the staged `new` ones in, in order. Undone if interrupted.

    Those of `old` that are `renamed` stay, under their other names. The last of `new` is there only while the folder
    is whole. A name may lead into a subfolder, which is made as needed and goes with its last file.
    """
    folder = staging.parent
    journal = staging / _JOURNAL
    leaving = sorted(old, key=lambda name: name != new[-1])
    moves = [(name, (renamed or {}).get(name, f"{staging.name}/{_EARLIER}/{name}")) for name in leaving]
    moves += [(f"{staging.name}/{name}", name) for name in new]
    journal.write_text(json.dumps(moves), encoding="utf-8")
    try:
        for source, target in moves:
            (folder / target).parent.mkdir(parents=True, exist_ok=True)
            try:
                (folder / source).replace(folder / target)
            except OSError as error:
                raise (UnmovableError(source, error) if source in old else error) from None
    except BaseException:
        _undo(folder, moves)
        journal.write_bytes(b"")
        raise
    _remove_empty_subfolders(folder, moves)
    journal.unlink()


def _undo(folder: Path, moves: Sequence[Move]) -> None:
    for source, target in reversed(moves):
        if os.path.lexists(folder / target) and not os.path.lexists(folder / source):
            (folder / source).parent.mkdir(exist_ok=True)
            (folder / target).replace(folder / source)
    _remove_empty_subfolders(folder, moves)


def _remove_empty_subfolders(folder: Path, moves: Sequence[Move]) -> None:
    for subfolder in {Path(name).parent for move in moves for name in move if not name.startswith(_PREFIX)} - {Path()}:
        with suppress(OSError):
            (folder / subfolder).rmdir()


def _stagings_in(folder: Path) -> list[Path]:
    return [path for path in folder.glob(_PREFIX + "[0-9a-f]" * _DIGITS) if path.is_dir() and not path.is_symlink()]


def _clear_leftovers(own: Path) -> list[Path]:
    """Returns the folders of the other runs that are still at work."""
    at_work = []
    for other in set(_stagings_in(own.parent)) - {own}:
        own.touch()
        with taking_over(other, now=own.stat().st_mtime) as is_left:
            if is_left and _is_half_swapped(other):
                _undo_killed(other)
        if is_left:  # only now, since Windows removes no file that is open
            shutil.rmtree(other, ignore_errors=True)
        else:
            at_work.append(other)
    return at_work


def _undo_killed(staging: Path) -> None:
    """What it had moved in may have been corrected since."""
    folder = staging.parent
    moves = _moves_of(staging)
    begun = (staging / _JOURNAL).stat().st_mtime
    try:
        for source, target in moves:
            has_arrived = source.startswith(_PREFIX) and not (folder / source).exists() and (folder / target).exists()
            if has_arrived and (folder / target).stat().st_mtime > begun:
                shutil.copy2(folder / target, folder / free_name(folder, target, "kept"))
        _undo(folder, moves)
        (staging / _JOURNAL).unlink()
    except OSError as error:
        raise OSError(f"a killed run left earlier results in {staging.name}; they cannot be put back") from error


def _is_half_swapped(staging: Path) -> bool:
    moves = _moves_of(staging)
    return bool(moves) and not os.path.lexists(staging.parent / moves[-1][1])


def _moves_of(staging: Path) -> list[Move]:
    """None unless the journal is whole, and leads nowhere outside the folder."""
    try:
        moves = [(str(source), str(target)) for source, target in parse_json((staging / _JOURNAL).read_bytes())]
    except (OSError, ValueError, TypeError):
        return []
    paths = [Path(name) for move in moves for name in move]
    return [] if any(path.anchor or ".." in path.parts for path in paths) else moves
