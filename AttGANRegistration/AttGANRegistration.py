"""The entry point that Slicer loads. The work is in AttGANRegistrationLib, and the engine in attgan."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.panel import Panel
from AttGANRegistrationLib.views import deformation_grid
from AttGANRegistrationLib.writing.transforms import restore_interpolation

__all__ = ["AttGANRegistration", "AttGANRegistrationLogic", "AttGANRegistrationWidget"]


class AttGANRegistration(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = "AttGAN Registration"
        parent.categories = ["Registration"]
        parent.contributors = ["The AttGANRegistration contributors"]
        parent.helpText = (
            "Deforms the moving volume to match the fixed one, without folds. Choose the two volumes and press Apply. "
            "The slice views then show the warped volume, the deformation grid, the Jacobian heatmap and the warped "
            "labels. Your own volumes are not changed."
        )
        parent.acknowledgementText = "The shipped model was trained on the IXI data set (CC BY-SA 3.0)."
        # Here and not in the panel: a saved result must be right even if the panel is never opened.
        scene = slicer.mrmlScene
        scene.AddObserver(scene.EndImportEvent, _resume_loaded_results)
        scene.AddObserver(scene.NodeRemovedEvent, lambda *_: deformation_grid.hide_orphans())


class AttGANRegistrationWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        form = slicer.util.loadUI(self.resourcePath("UI/AttGANRegistration.ui"))
        self.layout.addWidget(form)
        form.setMRMLScene(slicer.mrmlScene)
        self.ui = slicer.util.childWidgetVariables(form)
        self.logic = AttGANRegistrationLogic()
        self.panel = Panel(self.ui, self.logic)

    def enter(self) -> None:
        self.panel.refresh()  # PyTorch may have been installed from another module meanwhile

    def cleanup(self) -> None:
        self.panel.close()


def _resume_loaded_results(*_: Any) -> None:
    restore_interpolation()
    deformation_grid.resume()
