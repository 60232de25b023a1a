"""Fixtures for a Slicer without torch: a scratch Python behind PythonSlicer, and tiny wheels for its real pip."""

import os
import shlex
import shutil
import sys
import sysconfig
import zipfile
from types import SimpleNamespace

import pytest
import slicer

from AttGANRegistrationLib.jobs.worker_process import WorkerProcess
from harness import bare_python, extensions, qt_modules
from module import tiny_wheels


@pytest.fixture(scope="module")
def scratch_python(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bare")
    python, site, bundled = bare_python.create(folder)
    (folder / "PythonSlicer").write_text(f'#!/bin/sh\n{shlex.quote(str(python))} "$@"\nexit $?\n')
    (folder / "PythonSlicer").chmod(0o755)
    return folder, site, bundled


@pytest.fixture
def bare(scratch_python, tmp_path, monkeypatch):
    """Slicer's own process sees the scratch Python's packages too."""
    folder, site, bundled = scratch_python
    for wheel in tiny_wheels.WHEELS:
        tiny_wheels.build(tmp_path, *wheel)
    for name in [name for name in os.environ if name.startswith("PIP_")]:
        monkeypatch.delenv(name)
    for name, value in {"CONFIG_FILE": os.devnull, "NO_INDEX": 1, "FIND_LINKS": tmp_path, "NO_CACHE_DIR": 1}.items():
        monkeypatch.setenv(f"PIP_{name}", str(value))
    monkeypatch.setenv("PATH", str(folder), prepend=os.pathsep)
    outside = [path for path in sys.path if path != sysconfig.get_path("purelib")]
    monkeypatch.setattr(sys, "path", [*outside, str(site), str(bundled)])
    for name in ("torch", "numba", "safetensors"):
        monkeypatch.delitem(sys.modules, name, raising=False)

    def preinstall():
        for wheel in ("torch-2.4.0", "torch_helper-1.0", "safetensors-0.5", "numba-0.61"):
            with zipfile.ZipFile(tmp_path / f"{wheel}-py3-none-any.whl") as archive:
                archive.extractall(site)

    def installed():
        return {entry.stem for entry in site.glob("*.dist-info")}

    worker = WorkerProcess()
    yield SimpleNamespace(worker=worker, site=site, wheels=tmp_path, preinstall=preinstall, installed=installed)
    worker.stop()
    for entry in site.iterdir():
        if entry.is_dir():
            shutil.rmtree(entry)


@pytest.fixture
def pytorch_extension_loaded(monkeypatch):
    monkeypatch.setattr(slicer.modules, "pytorchutils", object(), raising=False)
    qt_modules.add_module("PyTorchUtils", PyTorchUtilsLogic=extensions.PyTorchUtilsLogic)
    yield
    del sys.modules["PyTorchUtils"]
