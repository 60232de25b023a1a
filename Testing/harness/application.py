"""Puts the parts together as `slicer.app`, `slicer.mrmlScene` and `slicer.modules`."""

import atexit
import os
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets

from harness import extensions, i18n, modules, pythonqt, qt_modules, scripted_module, slicer_packaging, widgets
from harness.file_io import IOManager
from harness.layouts import LayoutManager
from harness.names import inventory
from harness.scene import create_scene

MODULE_NAME = "AttGANRegistration"
MODULE_FOLDER = Path(__file__).resolve().parents[2] / MODULE_NAME


class CommandOptions:
    __slots__ = ("runPythonAndExit", "testingEnabled")

    def __init__(self):
        self.runPythonAndExit, self.testingEnabled = False, True


class Application(QtWidgets.QApplication):
    """In place of qSlicerApplication, started with --testing: dialogs answer themselves."""

    def __init__(self, logic, main_window):
        super().__init__(["Slicer", "-platform", "offscreen"])
        self.setOrganizationName("slicer.org")
        self.setApplicationName("Slicer")
        self.setStyle(widgets.qSlicerStyle("Fusion"))
        self.setFont(QtGui.QFont("DejaVu Sans", 9))
        self._logic, self._layout = logic, LayoutManager(logic) if main_window else None
        self._pauses, self._extensions = 0, extensions.qSlicerExtensionsManagerModel()
        self._options, self._files = CommandOptions(), IOManager()

    @QtCore.pyqtProperty(str)
    def temporaryPath(self):
        return self._logic.GetTemporaryPath()

    def applicationLogic(self):
        return self._logic

    def mrmlScene(self):
        return self._logic.GetMRMLScene()

    def layoutManager(self):
        return self._layout

    def coreIOManager(self):
        return self._files

    def extensionsManagerModel(self):
        return self._extensions

    def moduleManager(self):
        return modules.ModuleManager()

    def commandOptions(self):
        return self._options

    def testingEnabled(self):
        return self._options.testingEnabled

    def pauseRender(self):
        self._pauses += 1

    def resumeRender(self):
        if not self._pauses:
            print("WARN| resumeRender without pauseRender", file=sys.stderr)
        self._pauses = max(self._pauses - 1, 0)

    def exit(self, status=0):
        sys.exit(status)


def start(module_folder=MODULE_FOLDER, main_window=True):
    """Start the harness with the module loaded. Call it once in a process."""
    home = Path(tempfile.mkdtemp(prefix="slicer-harness-"))
    _add_launcher(home / "bin")
    slicer.mrmlScene, logic, module_logics = create_scene(home)
    QtCore.qInstallMessageHandler(_print_qt_message)
    QtCore.QSettings.setDefaultFormat(QtCore.QSettings.IniFormat)
    QtCore.QSettings.setPath(QtCore.QSettings.IniFormat, QtCore.QSettings.UserScope, str(home / "settings"))
    application = Application(logic, main_window)
    atexit.register(_quit, application, home)

    qt_modules.install()
    _remove_kindnesses()
    slicer.app = pythonqt.to_script(application)
    slicer.modules = SimpleNamespace(**{name.lower(): modules.CoreModule(it) for name, it in module_logics.items()})
    slicer.modules.sequences = modules.qSlicerSequencesModule(module_logics["Sequences"])
    slicer.ScriptedLoadableModule = sys.modules["slicer.ScriptedLoadableModule"] = scripted_module
    slicer.i18n = sys.modules["slicer.i18n"] = i18n
    sys.modules["slicer.packaging"] = slicer_packaging  # as in Slicer, it has to be imported
    slicer.qSlicerScriptedLoadableModule = modules.qSlicerScriptedLoadableModule
    slicer.qSlicerScriptedLoadableModuleWidget = pythonqt.script_class(modules.qSlicerScriptedLoadableModuleWidget)
    slicer.util.moduleSelector = modules.ModuleSelector  # Slicer's own looks for the main window
    setattr(slicer.modules, MODULE_NAME.lower(), modules.qSlicerScriptedLoadableModule(module_folder, MODULE_NAME))


def _remove_kindnesses():
    for name, member in list(vars(slicer).items()):
        if getattr(member, "__module__", None) == "slicer.util":  # the wheel has `slicer.loadVolume`; Slicer has not
            delattr(slicer, name)
    for name, stand_in in inventory.stand_ins().items():
        if inventory.is_cpp(name) and not inventory.qt_base(stand_in):
            pythonqt.restrict(stand_in)


def _add_launcher(folder):
    """Like the real PythonSlicer, this one stays between Slicer and Python, so killing it does not end Python."""
    folder.mkdir()
    launcher = folder / "PythonSlicer"
    launcher.write_text(f'#!/bin/sh\n{shlex.quote(sys.executable)} "$@"\nexit $?\n')
    launcher.chmod(0o755)
    os.environ["PATH"] = f"{folder}{os.pathsep}{os.environ['PATH']}"


def _print_qt_message(_kind, _context, text):
    if not any(noise in text for noise in ("propagateSizeHints", "XDG_RUNTIME_DIR")):  # of having no screen
        print(text, file=sys.stderr)


def close_main_window():
    """What closing Slicer's window does, short of ending the process. Returns the layout of the next start."""
    QtCore.QSettings().setValue("MainWindow/layout", slicer.app.layoutManager().layout)
    QtWidgets.QApplication.instance().aboutToQuit.emit()
    return int(QtCore.QSettings().value("MainWindow/layout"))


def _quit(application, home):
    if panel := getattr(slicer.modules, f"{MODULE_NAME}Widget", None):
        panel.cleanup()
    application.aboutToQuit.emit()
    shutil.rmtree(home)
