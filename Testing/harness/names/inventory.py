"""Finds every stand-in of the harness and its public names, and reads the committed list of them."""

import importlib
import inspect
import pkgutil
import re
from pathlib import Path

from PyQt5 import QtCore

import harness

LIST = Path(__file__).with_name("stand_ins.txt")
MODULES = {"i18n": "slicer.i18n", "slicer_packaging": "slicer.packaging"}
REAL_NAMES = {  # of the classes that are not called as the real ones are
    "Application": "qSlicerApplication",
    "CommandOptions": "qSlicerCommandOptions",
    "CoreModule": "qSlicerAbstractCoreModule",
    "IOManager": "qSlicerCoreIOManager",
    "LayoutManager": "qSlicerLayoutManager",
    "ModuleManager": "qSlicerModuleManager",
    "ModuleSelector": "qSlicerModuleSelectorToolBar",
    "SliceView": "qMRMLSliceView",
    "SliceWidget": "qMRMLSliceWidget",
    "ThreeDView": "qMRMLThreeDView",
    "ThreeDWidget": "qMRMLThreeDWidget",
}
NOT_STAND_INS = ("harness.pythonqt", "harness.qt_modules", "harness.rendering")
KINDS = {"slot": "method", "invokable": "method", "decorator": "method", "inherited": "method"}


def stand_ins():
    """Each class or module, by the name of the real one."""
    found = {}
    for entry in pkgutil.iter_modules(harness.__path__):
        module = importlib.import_module(f"harness.{entry.name}")
        if entry.name in MODULES:
            found[MODULES[entry.name]] = module
        for name, member in vars(module).items():
            if inspect.isclass(member) and member.__module__ == module.__name__ not in NOT_STAND_INS:
                found[REAL_NAMES.get(name, name)] = member
    return found


def is_cpp(real_name):
    return real_name.startswith(("q", "ctk"))


def qt_base(stand_in):
    return next((base for base in stand_in.__mro__ if base.__module__.startswith("PyQt5")), None)


def public_names(real_name, stand_in):
    """What a script reaches, as {name: "property", "method", "signal", "enum" or "python"}. Signals have types."""
    if inspect.ismodule(stand_in):
        ours = (name for name, it in inspect.getmembers(stand_in, callable) if it.__module__ == stand_in.__name__)
        return {name: "python" for name in ours if not name.startswith("_")}
    names = {}
    for own in (base for base in stand_in.__mro__ if base.__module__.startswith("harness")):
        names |= dict.fromkeys(re.findall(r"self\.([a-z]\w*)(?=(?:, [\w.]+)* = )", inspect.getsource(own)), "property")
        for name, member in vars(own).items():
            if isinstance(member, QtCore.pyqtSignal):
                typed = [it for it in getattr(own, "_vtk_signals", ()) if it.startswith(f"{name}(")]
                names |= dict.fromkeys(typed or [name + "(" + member.signatures[0].partition("(")[2]], "signal")
            elif not name.startswith("_") and not hasattr(qt_base(stand_in), name):
                is_data = inspect.isdatadescriptor(member) or isinstance(member, QtCore.pyqtProperty)
                names[name] = "property" if is_data else "enum" if isinstance(member, int) else "method"
    return names if is_cpp(real_name) else dict.fromkeys(names, "python")


def listed():
    """{(real class or module, name): kind}"""
    rows = (line.split() for line in LIST.read_text().splitlines() if not line.startswith("#"))
    return {(owner, name): kind for owner, name, kind, _file in rows}
