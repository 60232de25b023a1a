"""What a new process imports and compiles."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import attgan
from attgan.system import threads
from files.dicom_samples import FRAMES, save_volume

PACKAGE = Path(attgan.__file__).parent
ONE_KERNEL = """
import numpy, torch
from attgan.pipeline.fallback import on_a_working_device

def work(progress, kernels, notices):
    progress("Turning", 0)
    print(kernels.name, float(kernels.rotate(torch.ones(3, 2, 2, 2), 2 * numpy.eye(4)).sum()))

on_a_working_device("cpu", lambda stage, share: print(stage), work)
"""
QUIET = ["Turning", "numba 48.0"]
COMPILES = ["Turning", "Turning (compiling kernels for this computer; later runs reuse them)", "numba 48.0"]


def python(code, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run(
        [sys.executable, "-B", "-c", code], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


@pytest.fixture
def install(tmp_path):
    """Files in the way of Python's and Numba's folders stop even root from writing there."""
    copy = shutil.copytree(
        PACKAGE, tmp_path / "Pintér 数据/attgan", ignore=shutil.ignore_patterns("__pycache__", "models")
    )
    for module in list(copy.rglob("__init__.py")):
        (module.parent / "__pycache__").touch()
    return copy


def test_a_read_only_install_compiles_once_says_so_and_notices_an_update(install, tmp_path):
    def run():
        return python(ONE_KERNEL, install.parent, XDG_CACHE_HOME=str(tmp_path / "cache"))

    files = set(install.rglob("*"))
    assert (run(), run()) == (COMPILES, QUIET)
    assert set(install.rglob("*")) == files
    helper = install / "kernels/fused/arithmetic.py"
    helper.write_text(helper.read_text().replace("a[0] * matrix[0, 0]", "2 * a[0] * matrix[0, 0]"))
    assert run() == [*COMPILES[:2], "numba 64.0"]


def test_with_nowhere_to_write_the_kernels_still_run(install, tmp_path):
    (tmp_path / "file").touch()
    assert python(ONE_KERNEL, install.parent, XDG_CACHE_HOME=str(tmp_path / "file")) == COMPILES


def test_help_answers_without_torch_numba_or_simpleitk():
    code = """
import contextlib, sys
from attgan.cli.main import main
for words in ([], ["register"], ["sequence"], ["train"], ["evaluate"], ["batch"]):
    with contextlib.suppress(SystemExit):
        main([*words, "--help"])
print(sorted({"torch", "numba", "SimpleITK", "distributed"} & set(sys.modules)))
"""
    lines = python(code, PACKAGE.parent)
    assert (sum(line.startswith("usage:") for line in lines), lines[-1]) == (6, "[]")


def test_omp_num_threads_also_limits_the_threads_of_numpy_and_scipy(monkeypatch):
    monkeypatch.setattr(threads, "_CORES", 64)
    for limit, expected in (("3", 3), ("", 8)):
        monkeypatch.setenv("OMP_NUM_THREADS", limit)
        threads.in_parts((parts := []).append, 1000, 10)
        assert (len(parts), sum(part.stop - part.start for part in parts)) == (expected, 1000)


LEAVING = """
import atexit, threading, time
from attgan.system.process import exit_after

class TakenApart:
    def __del__(self):
        print("taken apart")

def work():
    atexit.register(print, "handler")
    threading.Thread(target=lambda: time.sleep(0.1) or print("thread")).start()
    return {}

kept = TakenApart()
exit_after(work)
"""


@pytest.mark.parametrize(
    ("returned", "status", "printed"),
    [("2", 2, ["thread", "handler"]), ("1 / 0", 1, ["thread", "handler", "taken apart"])],
)
def test_the_quick_exit_keeps_the_status_the_output_the_threads_and_the_handlers(
    monkeypatch, returned, status, printed
):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    done = subprocess.run([sys.executable, "-c", LEAVING.format(returned)], capture_output=True, text=True)
    assert (done.returncode, done.stdout.splitlines()) == (status, printed)


def test_a_command_loads_pydicom_only_for_dicom_and_compiling_ahead_waits_for_no_torch(tmp_path):
    save_volume(tmp_path / "series")
    code = """
import sys
from attgan.cli.main import main
from attgan.kernels import caching, compiling_ahead
main(["apply", "absent.tfm", "absent.nii", "-o", "out.nii"])
from attgan import io
print(sorted({"nibabel", "pydicom", "torch"} & set(sys.modules)))
print(io.read_volume("series").array.shape)
"""
    assert python(code, tmp_path, PYTHONPATH=str(PACKAGE.parent)) == ["['nibabel']", str(FRAMES[0].shape)]


@pytest.mark.parametrize("cores", [1, 2])
def test_work_done_one_ahead_comes_in_order_and_raises_in_its_turn(monkeypatch, cores):
    monkeypatch.setattr(threads, "thread_count", lambda: cores)
    results = threads.one_ahead(lambda number: 6 // number, [1, 2, 3, 0])
    assert [next(results) for _ in range(3)] == [6, 3, 2]
    with pytest.raises(ZeroDivisionError):
        next(results)
