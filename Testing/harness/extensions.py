"""The extensions manager, and the PyTorch extension for a test to add."""

import importlib

import slicer
from PyQt5 import QtCore

from harness.widgets import stored_property


class qSlicerExtensionsManagerModel(QtCore.QObject):
    """It reaches no server."""

    interactive = stored_property(bool, "interactive", True)

    def installExtensionFromServer(self, name, restart=True, update=False):
        return False


class PyTorchUtilsLogic:
    """With pip for light-the-torch. Like the real one, it pins nothing and ends by importing torch."""

    def installTorch(self, askConfirmation=False, forceComputationBackend=None, torchVersionRequirement=None):
        self._installLightTheTorch()
        slicer.util.executePythonModule("pip", ["install", f"torch{torchVersionRequirement or ''}", "torchvision"])
        importlib.invalidate_caches()
        return importlib.import_module("torch")

    @staticmethod
    def _installLightTheTorch():
        """The real one has pip fetch an archive from github.com."""

    def uninstallTorch(self):
        slicer.util.executePythonModule("pip", ["uninstall", "torch", "torchvision", "--yes"])
