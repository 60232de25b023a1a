"""A cache that is damaged, full or out of reach is rebuilt or done without."""

import errno
import functools
import os
import pwd
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import Mock

import numba
import numpy as np
import pytest

from attgan.kernels import caching, compiling_ahead, late_loops
from attgan.kernels.fused.compiler import announcing_compilation, compiled
from attgan.training.cache import cached


def flipped(content, share):
    place = int(share * (len(content) - 1))
    return content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :]


DAMAGES = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2],
    "zeroed": lambda content: bytes(len(content)),
    "garbage": lambda content: np.random.default_rng(0).bytes(len(content)),
    **{f"flipped at {share}": functools.partial(flipped, share=share) for share in (0, 0.1, 0.5, 0.95, 1)},
}


def triple(number):
    return 3 * number


def compiles(number=14):
    """Whether a loop that is new to this process had to be compiled."""
    announced = []
    with announcing_compilation(lambda: announced.append(True)):
        assert compiled(triple)(number) == 3 * number
    return bool(announced)


def prepares(folder):
    """Whether a scan had to be prepared."""
    arrays, calls = {"image": np.arange(500, dtype=np.float16), "mask": np.ones(500, np.float16)}, []
    np.testing.assert_equal(cached(folder, "scan", lambda: calls.append(True) or arrays), arrays)
    return bool(calls)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Of either cache. The install's own folder cannot be written."""
    (tmp_path / "install").touch()
    monkeypatch.setattr(caching, "_SOURCES", tmp_path / "install")
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    for name in ("_users_folder", "_writable_folder"):
        monkeypatch.setattr(caching, name, functools.cache(getattr(caching, name).__wrapped__))
    return tmp_path / "cache"


@pytest.fixture(params=["kernels", "training"])
def misses(request, folder):
    return compiles if request.param == "kernels" else functools.partial(prepares, folder)


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


@pytest.mark.parametrize("damage", DAMAGES)
def test_a_damaged_entry_is_replaced(misses, folder, damage):
    assert (misses(), misses()) == (True, False)
    (entry,) = files_in(folder)
    entry.write_bytes(DAMAGES[damage](entry.read_bytes()))
    assert (misses(), misses(), files_in(folder)) == (True, False, [entry])


def test_a_kernel_for_other_arguments_is_never_taken_for_the_right_one(folder):
    assert (compiles(14), compiles(0.5), compiles(14), compiles(0.5)) == (True, True, False, False)
    shutil.copy(*files_in(folder))
    assert sorted([compiles(14), compiles(0.5)]) == [False, True]


def test_a_full_disk_is_left_as_it_was(misses, folder, monkeypatch):
    def fill(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert (misses(), misses(), files_in(folder)) == (True, True, [])


def test_a_file_in_place_of_the_folder_is_left_alone(misses, folder):
    folder.write_text("mine")
    assert (misses(), misses(), folder.read_text()) == (True, True, "mine")


def test_a_folder_in_place_of_an_entry_is_done_without(misses, folder):
    misses()
    (entry,) = files_in(folder)
    entry.unlink()
    entry.mkdir()
    assert (misses(), files_in(folder)) == (True, [])


def test_a_read_only_cache_is_still_read(misses, monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.EROFS, "Read-only file system")

    misses()
    caching._writable_folder.cache_clear()
    for name in ("mkdir", "write_bytes", "unlink"):
        monkeypatch.setattr(Path, name, refuse)
    assert not misses()
    assert compiles(0.5)


def test_without_a_home_the_kernels_are_kept_in_the_install(folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(pwd, "getpwuid", {}.__getitem__)
    monkeypatch.setattr(numba.config, "CACHE_DIR", "")
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "install").unlink()
    assert (compiles(), compiles(), [path.name for path in tmp_path.iterdir()]) == (True, False, ["install"])


def test_prepared_scans_leave_room_for_the_checkpoint(folder, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=20_000_000))
    assert (prepares(folder), files_in(folder)) == (True, [])


def test_torchs_optimisers_need_no_cache_folder(tmp_path):
    (tmp_path / "file").touch()
    code = """
from attgan.system.process import tune_process
tune_process()
import torch
torch.optim.Adam([torch.zeros(1, requires_grad=True)]).step()
"""
    environment = os.environ | {"TORCHINDUCTOR_CACHE_DIR": str(tmp_path / "file/cache")}
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


@pytest.fixture
def started(folder, monkeypatch):
    """The processes that compiling ahead asks for, in the command line's process on two cores."""
    commands = []
    monkeypatch.setattr(compiling_ahead, "owns_the_process", lambda: True)
    monkeypatch.setattr(compiling_ahead, "usable_cores", lambda: 2)
    monkeypatch.setattr(subprocess, "Popen", lambda command, **_: commands.append(command) or Mock())
    for name in ("setpriority", "sched_setscheduler"):
        monkeypatch.setattr(os, name, Mock(), raising=False)
    return commands


def test_only_the_first_run_on_a_cache_compiles_ahead(started):
    compiling_ahead.start()
    compiling_ahead.start()
    assert len(started) == 1
    assert (os.sched_setscheduler.called or os.setpriority.called) == (sys.platform != "win32")


@pytest.mark.parametrize(("name", "answer"), [("owns_the_process", False), ("usable_cores", 1)])
def test_nothing_is_started_from_a_script_or_on_one_core(started, monkeypatch, name, answer):
    monkeypatch.setattr(compiling_ahead, name, lambda: answer)
    compiling_ahead.start()
    assert not started


def test_nothing_is_compiled_ahead_for_a_cache_that_cannot_be_written(started, folder):
    folder.touch()
    compiling_ahead.start()
    assert not started


def test_the_process_that_compiles_ahead_gets_through_its_list():
    subprocess.run([sys.executable, "-c", compiling_ahead._START, *sys.path], check=True)


def test_its_list_reaches_the_fold_repair_which_takes_longest_to_compile(monkeypatch):
    monkeypatch.setattr("attgan.kernels.fused.fold_repair._sweep", sweep := Mock())
    late_loops.compile_them()
    assert sweep.called
