"""Slicer's PyTorch extension, which picks the build of torch that suits the computer's GPU."""

from __future__ import annotations

import sys
from collections.abc import Sequence
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import NoReturn

import slicer

NAME = "PyTorch"


def is_used() -> bool:
    return _helps() and hasattr(slicer.modules, "pytorchutils")


def can_be_added() -> bool:
    """An application built on Slicer may have no extensions manager."""
    return _helps() and not is_used() and hasattr(slicer.app, "extensionsManagerModel")


def add() -> bool:
    """Download the extension without asking again. It loads at the next start, and restarting is left to the user."""
    manager = slicer.app.extensionsManagerModel()
    was_interactive = manager.interactive
    manager.interactive = False
    try:
        return manager.installExtensionFromServer(NAME, False)
    finally:
        manager.interactive = was_interactive


def install_torch(versions: str) -> None:
    import PyTorchUtils

    # The extension ends by importing torch. In Slicer that would lock its files against repair, so it is made to fail.
    sys.meta_path.insert(0, barrier := _TorchBarrier())
    try:
        PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=versions)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
    finally:
        sys.meta_path.remove(barrier)


def uninstall_torch() -> None:
    import PyTorchUtils

    PyTorchUtils.PyTorchUtilsLogic().uninstallTorch()


def _helps() -> bool:
    """macOS has a single build of torch."""
    return sys.platform != "darwin"


class _TorchBarrier(MetaPathFinder, Loader):
    """torch can be found, but not imported. `sys.modules` stays as it is, since scipy looks for torch there."""

    def find_spec(self, name: str, path: Sequence[str] | None = None, _target: object = None) -> ModuleSpec | None:
        found = PathFinder.find_spec(name, path) if name == "torch" else None
        return found and ModuleSpec(name, self, origin=found.origin)

    def create_module(self, spec: ModuleSpec) -> NoReturn:
        raise ModuleNotFoundError(f"No module named {spec.name!r}", name=spec.name)

    def exec_module(self, module: ModuleType) -> None:
        """Never reached, but Python takes a loader without it for one of the old kind."""
