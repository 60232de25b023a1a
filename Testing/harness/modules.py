"""What `slicer.modules` holds."""

import importlib
import sys

import slicer
from PyQt5 import QtWidgets

from harness import pythonqt, widgets
from harness.sizes import LAPTOP_PANEL


class CoreModule:
    def __init__(self, logic):
        self._logic = logic

    def logic(self):
        return self._logic


class qSlicerSequencesModule(CoreModule):
    """There is no toolbar to show the browser in."""

    def showSequenceBrowser(self, browser):
        return bool(browser.IsA("vtkMRMLSequenceBrowserNode"))


class qSlicerScriptedLoadableModuleWidget(widgets.qMRMLWidget):
    def self(self):
        return self._script

    def reload(self):
        self._create_script()
        setattr(slicer.modules, f"{self._name}Widget", self._script)

    def _create_script(self):
        self._script = getattr(sys.modules[self._name], f"{self._name}Widget")(pythonqt.to_script(self))
        self._script.setup()


class qSlicerScriptedLoadableModule:
    """A scripted module, loaded from its folder. Its panel is made when first asked for."""

    __slots__ = (
        *("_widget", "name", "path"),
        *("acknowledgementText", "categories", "contributors", "dependencies", "helpText", "title"),
    )

    def __init__(self, folder, name):
        sys.path.insert(0, str(folder))
        self.name, self.path = name, str(folder / f"{name}.py")
        self._widget = None
        setattr(slicer.modules, f"{name}Instance", getattr(importlib.import_module(name), name)(self))

    def widgetRepresentation(self):
        if self._widget is None:
            self._widget = self.createNewWidgetRepresentation()
            setattr(slicer.modules, f"{self.name}Widget", self._widget.self())
        return self._widget

    def createNewWidgetRepresentation(self):
        native = qSlicerScriptedLoadableModuleWidget()
        QtWidgets.QVBoxLayout(native)
        native._name = self.name
        native._create_script()
        return pythonqt.to_script(native)


class ModuleSelector:
    def selectModule(self, name):
        panel = slicer.util.getModule(name).widgetRepresentation()
        panel.layout().setContentsMargins(0, 0, 0, 0)
        panel.resize(*LAPTOP_PANEL)
        panel.show()
        panel.self().enter()


class ModuleManager:
    def module(self, name):
        return getattr(slicer.modules, name.lower(), None)
