"""Runs that write to one folder at once, and runs that are killed while they write."""

import errno
import fcntl
import itertools
import json
import os
import signal
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from attgan.errors import InputError
from attgan.io.results.folder import check_folder
from attgan.io.results.pair import write_folder
from attgan.system import atomic, ownership

FILES = ("a.txt", "transforms/b.txt", "c.txt")


def write(folder, text, overwrite=True):
    writers = dict.fromkeys(FILES, lambda path: path.write_text(text))
    write_folder(folder, writers, "report.json", {"run": text}, overwrite, ())


def runs_in(folder):
    """Which runs the results are of. Nothing else may be there."""
    assert {path.name for path in folder.iterdir()} == {"a.txt", "transforms", "c.txt", "report.json"}
    return {(folder / name).read_text() for name in FILES} | {json.loads((folder / "report.json").read_text())["run"]}


def killed_at_move(folder, number):
    """Write in another process, which is killed just before that move, or else before it tidies up."""
    if not (child := os.fork()):
        move, count = Path.replace, itertools.count()

        def die(*_, **__):
            os.kill(os.getpid(), signal.SIGKILL)

        Path.replace = lambda *paths: (die if next(count) == number else move)(*paths)
        atomic._remove_empty_subfolders = die
        try:
            write(folder, "killed")
        finally:
            os._exit(1)
    assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
    assert list(folder.glob(".attgan-*"))


@pytest.mark.parametrize("number", range(9))  # Four files go out, and four come in.
def test_after_a_kill_the_next_run_finds_whole_results_and_removes_the_remains(tmp_path, number):
    write(tmp_path, "earlier")
    killed_at_move(tmp_path, number)
    with pytest.raises(InputError, match="already holds results"):
        check_folder(tmp_path, list(FILES), False, (), "report.json")
    assert runs_in(tmp_path) == {"killed" if number == 8 else "earlier"}


def test_a_killed_first_run_is_in_nobodys_way(tmp_path):
    killed_at_move(tmp_path, 2)
    write(tmp_path, "next", overwrite=False)
    assert runs_in(tmp_path) == {"next"}


def test_a_second_run_waits_while_the_first_moves_its_files_in(tmp_path, monkeypatch):
    write(tmp_path, "earlier")
    second, waiting, move = threading.Thread(target=write, args=(tmp_path, "second")), threading.Event(), Path.replace

    def let_the_second_in(source, target):
        if target == tmp_path / "c.txt" and not second.ident:
            second.start()
            while second.is_alive() and not waiting.wait(0.01):
                pass
        return move(source, target)

    monkeypatch.setattr(atomic, "time", SimpleNamespace(sleep=lambda _: (waiting.set(), time.sleep(0.01))))
    monkeypatch.setattr(Path, "replace", let_the_second_in)
    write(tmp_path, "first")
    second.join()
    assert runs_in(tmp_path) == {"second"}


def test_of_many_runs_without_overwrite_one_writes(tmp_path):
    refused = []

    def run(name):
        try:
            write(tmp_path, name, overwrite=False)
        except InputError:
            refused.append(name)

    threads = [threading.Thread(target=run, args=(name,)) for name in "abcdef"]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert (runs_in(tmp_path), len(refused)) == (set("abcdef") - set(refused), 5)


def grow_old(folder):
    for path in (folder, *folder.rglob("*")):
        os.utime(path, (0, time.time() - 3600))


def as_on_windows(monkeypatch):
    def locking(descriptor, _mode, _count):
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise PermissionError(errno.EACCES, "Permission denied") from None

    monkeypatch.setitem(sys.modules, "msvcrt", SimpleNamespace(locking=locking, LK_NBLCK=2))
    monkeypatch.setattr(ownership, "sys", SimpleNamespace(platform="win32"))


@pytest.mark.parametrize("windows", [False, True])
def test_the_folder_of_a_living_run_stays_however_old(tmp_path, monkeypatch, windows):
    if windows:
        as_on_windows(monkeypatch)
    with atomic.staging_folder(tmp_path) as paused:
        grow_old(paused)
        write(tmp_path, "other")
        assert paused.exists()


@pytest.mark.parametrize("owner", [None, b"another machine\n"])
def test_a_folder_whose_owner_cannot_be_asked_goes_once_it_is_quiet(tmp_path, owner):
    (left := tmp_path / ".attgan-0123456789ab").mkdir()
    (mine := tmp_path / ".attgan-notes").mkdir()
    if owner:
        (left / ".owner").write_bytes(owner)
    atomic.recover(tmp_path)
    assert left.exists()
    grow_old(tmp_path)
    atomic.recover(tmp_path)
    assert list(tmp_path.iterdir()) == [mine]


def test_a_drive_without_locks_takes_results(tmp_path, monkeypatch):
    def no_locks(*_):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", no_locks)
    with atomic.staging_folder(tmp_path) as living:
        write(tmp_path, "run")
        assert living.exists()
    assert runs_in(tmp_path) == {"run"}


def test_what_is_corrected_after_a_kill_outlasts_the_recovery(tmp_path):
    write(tmp_path, "earlier")
    killed_at_move(tmp_path, 6)
    (tmp_path / "a.txt").write_text("corrected")
    os.utime(tmp_path / "a.txt", (0, time.time() + 5))
    atomic.recover(tmp_path)
    assert (tmp_path / "a.kept-1.txt").read_text() == "corrected"
    (tmp_path / "a.kept-1.txt").unlink()
    assert runs_in(tmp_path) == {"earlier"}


def test_another_users_killed_run_blocks_nobody_for_ever(tmp_path, monkeypatch):
    killed_at_move(tmp_path, 0)
    (theirs,), open_file = tmp_path.glob(".attgan-*"), Path.open
    grow_old(theirs)

    def unless_theirs(path, *arguments, **options):
        if path == theirs / ".owner":
            raise PermissionError(errno.EACCES, "Permission denied")
        return open_file(path, *arguments, **options)

    monkeypatch.setattr(Path, "open", unless_theirs)
    write(tmp_path, "mine")
    assert runs_in(tmp_path) == {"mine"}


def test_a_killed_runs_temporary_folder_goes_with_the_next(tmp_path):
    if not (child := os.fork()):
        with ownership.temporary_folder(tmp_path) as folder:
            (folder / "scan.nrrd").touch()
            os._exit(0)
    os.waitpid(child, 0)
    (mine := tmp_path / "attgan-demo").mkdir()
    grow_old(mine)
    assert list(tmp_path.glob("*/scan.nrrd"))
    with ownership.temporary_folder(tmp_path) as folder:
        assert (set(tmp_path.iterdir()), folder.stat().st_mode & 0o777) == ({mine, folder}, 0o700)
    assert list(tmp_path.iterdir()) == [mine]
