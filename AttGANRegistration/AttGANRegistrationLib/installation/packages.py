"""Which packages are needed and which are there, found without importing any, so that torch stays out of Slicer."""

from __future__ import annotations

import importlib
import importlib.metadata
import importlib.util
import platform
import sys
from collections.abc import Collection

from packaging.version import Version
from slicer.i18n import tr as _

from AttGANRegistrationLib.installation import pytorch_extension

OLDEST = {"torch": "2.2", "safetensors": "0.4", "numba": "0.60"}
BUNDLED = ("numpy", "scipy", "simpleitk", "vtk")  # Slicer's own builds, which must never be replaced


def requirements() -> dict[str, str]:
    """What to ask pip for, by the name that is imported."""
    wanted = {name: f"{name}>={version}" for name, version in OLDEST.items()}
    if sys.platform == "win32":
        wanted["torch"] += ",!=2.13.*"  # that release fails to install in Slicer there
    if sys.platform == "darwin" and platform.machine() == "x86_64":
        wanted["numba"] += ",<0.63"  # the last that was built for Intel Macs
        if Version(importlib.metadata.version("numpy")).release >= (2, 4):
            del wanted["numba"]  # and it refuses this numpy
    return wanted


def missing() -> list[str]:
    importlib.invalidate_caches()
    specs = {name: importlib.util.find_spec(name) for name in requirements()}
    return [name for name, spec in specs.items() if spec is None or spec.origin is None]  # or only a leftover folder


def download_size(names: Collection[str] | None = None, plain: bool = False) -> str:
    """In words, for these packages or else for the missing ones. `plain` leaves the PyTorch extension aside."""
    if "torch" not in (missing() if names is None else names):
        return _("under 100 MB")
    if pytorch_extension.is_used() and not plain:
        return _("about 300 MB, or about 3 GB with an NVIDIA GPU")
    return _("about 3 GB") if sys.platform == "linux" else _("about 300 MB")  # on Linux, plain torch brings CUDA
