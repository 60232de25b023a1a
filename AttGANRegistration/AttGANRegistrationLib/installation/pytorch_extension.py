"""Slicer's PyTorch extension, which picks the build of torch that suits the computer's GPU."""

from __future__ import annotations

import sys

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
    was_interactive, manager.interactive = manager.interactive, False
    try:
        return manager.installExtensionFromServer(NAME, False)
    finally:
        manager.interactive = was_interactive


def install_torch(versions: str) -> None:
    import PyTorchUtils

    # The extension ends by importing torch. In Slicer that would lock its files against repair, so it is made to fail.
    sys.modules.setdefault("torch", None)  # type: ignore[arg-type]
    try:
        PyTorchUtils.PyTorchUtilsLogic().installTorch(askConfirmation=False, torchVersionRequirement=versions)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
    finally:
        if sys.modules.get("torch") is None:
            sys.modules.pop("torch", None)


def uninstall_torch() -> None:
    import PyTorchUtils

    PyTorchUtils.PyTorchUtilsLogic().uninstallTorch()


def _helps() -> bool:
    """macOS has a single build of torch."""
    return sys.platform != "darwin"
