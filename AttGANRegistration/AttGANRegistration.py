"""The entry point that Slicer loads. The work is in AttGANRegistrationLib, and the engine in attgan."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _
from slicer.i18n import translate
from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleWidget

from AttGANRegistrationLib.cine.observers import watch_cines
from AttGANRegistrationLib.leftovers import watch_deletions
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.form import load_form
from AttGANRegistrationLib.panel.panel import Panel
from AttGANRegistrationLib.scene.bundles import watch_saves
from AttGANRegistrationLib.scene.layer_guard import watch_layers
from AttGANRegistrationLib.scene.transform_nodes import restore_interpolation
from AttGANRegistrationLib.self_test import AttGANRegistrationTest
from AttGANRegistrationLib.views.layers import watch_scene

__all__ = ["AttGANRegistration", "AttGANRegistrationLogic", "AttGANRegistrationTest", "AttGANRegistrationWidget"]


class AttGANRegistration(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        super().__init__(parent)
        parent.title = _("AttGAN Registration")
        parent.categories = [translate("qSlicerAbstractCoreModule", "Registration")]
        parent.contributors = ["The AttGANRegistration contributors"]
        parent.helpText = _(
            "Deforms the moving volume to match the fixed one, without folds. Choose the two volumes and press Apply: "
            "you get a verdict, views and figures. Any other transform can be inspected in the same way. The Cine tab "
            "carries the outlines of a heart to every frame, and gives its volume curves. Your own "
            "nodes are not changed. This is research software, not a medical device."
        )
        parent.acknowledgementText = _("The shipped model was trained on the IXI data set (CC BY-SA 3.0).")
        # Here and not in the panel: a saved result must be right even if the panel is never opened.
        slicer.mrmlScene.AddObserver(slicer.mrmlScene.EndImportEvent, lambda *_event: restore_interpolation())
        watch_saves()
        watch_layers()
        watch_deletions()
        watch_scene()
        watch_cines()


class AttGANRegistrationWidget(ScriptedLoadableModuleWidget):
    def setup(self) -> None:
        super().setup()
        self.form = load_form(self.resourcePath)
        self.layout.addWidget(self.form)
        self.ui = slicer.util.childWidgetVariables(self.form)
        self.logic = AttGANRegistrationLogic()
        self.panel = Panel(self.ui, self.logic)

    def enter(self) -> None:
        self.panel.enter()

    def cleanup(self) -> None:
        self.panel.close()
        self.form.deleteLater()  # Reload only hides it, and its selectors would go on writing
