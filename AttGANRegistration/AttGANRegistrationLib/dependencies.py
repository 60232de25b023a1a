"""The packages that the worker needs and Slicer does not bundle."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import platform
import sys
import tempfile
from pathlib import Path
from subprocess import CalledProcessError

import slicer

_BUNDLED = ("numpy", "scipy", "simpleitk", "vtk")


def requirements() -> dict[str, str]:
    """What to ask pip for, by the name that is imported."""
    wanted = {"torch": "torch>=2.2", "safetensors": "safetensors>=0.4", "numba": "numba>=0.60"}
    if sys.platform == "win32":
        wanted["torch"] += ",!=2.13.*"  # that release fails to install in Slicer there
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        del wanted["numba"]  # it has no build there for Slicer's numpy
    return wanted


def missing() -> list[str]:
    """Found without importing them, so torch stays out of Slicer."""
    importlib.invalidate_caches()
    return [name for name in requirements() if importlib.util.find_spec(name) is None]


def download_size() -> str:
    if "torch" not in missing():
        return "under 100 MB"
    return "about 3 GB" if sys.platform == "linux" else "about 300 MB"  # on Linux, torch brings CUDA along


def install() -> None:
    """Install what is missing. Slicer's own packages are pinned, so pip fails rather than replace one."""
    if names := missing():
        with tempfile.TemporaryDirectory(dir=slicer.app.temporaryPath) as folder:
            pins = Path(folder) / "constraints.txt"
            pins.write_text("\n".join(_bundled_versions()))
            wanted = [requirements()[name] for name in names]
            try:
                slicer.util.pip_install([*wanted, "--only-binary=:all:", "--constraint", str(pins)])
            except CalledProcessError as error:
                raise RuntimeError(f"pip could not install {', '.join(names)}") from error


def _bundled_versions() -> list[str]:
    installed = (package for name in _BUNDLED for package in importlib.metadata.distributions(name=name))
    return [f"{package.name}=={package.version}" for package in installed]
