"""Builds the `qt` and `ctk` modules, and the widget classes of `slicer`."""

import io
import sys
from types import ModuleType, SimpleNamespace
from xml.etree import ElementTree

import slicer
from PyQt5 import QtCore, uic

from harness import ctk_widgets, node_selector, pythonqt, widgets
from harness.names import inventory, qt_members

WIDGETS = {
    widget.__name__: widget
    for widget in (
        ctk_widgets.ctkCollapsibleButton,
        ctk_widgets.ctkPathLineEdit,
        node_selector.qMRMLNodeComboBox,
        widgets.qMRMLWidget,
    )
}


class QUiLoader:
    def load(self, file):
        form = ElementTree.parse(file.fileName()).getroot()
        # PyQt5 cannot parse signals that carry VTK pointers, so the form's connections are taken out and made here.
        connections = form.find("connections")
        if connections is not None:
            form.remove(connections)
        for widget in form.iter("widget"):
            _check_properties(widget)
        root = uic.loadUi(io.BytesIO(ElementTree.tostring(form)))
        by_name = {child.objectName(): child for child in (root, *root.findChildren(QtCore.QObject))}
        for connection in () if connections is None else connections:
            slot = _slot(by_name[connection.findtext("receiver")], connection.findtext("slot"))
            sender = by_name[connection.findtext("sender")]
            pythonqt.signal_by_signature(sender, connection.findtext("signal")).connect(slot)
        return pythonqt.to_script(root)


def _slot(receiver, signature):
    name = signature.partition("(")[0]
    if (
        receiver.metaObject().indexOfSlot(signature) < 0
        and inventory.listed().get((type(receiver).__name__, name)) != "slot"
    ):
        raise AttributeError(f"{type(receiver).__name__} has no slot {signature}")
    return getattr(receiver, name)


def _check_properties(element):
    """Slicer takes a property that a class lacks without a word, and ignores it. Here that raises."""
    name = "QFrame" if element.get("class") == "Line" else element.get("class")
    if name not in WIDGETS and name not in qt_members.listed():
        raise AttributeError(f"the harness knows no widget {name}")
    widget = WIDGETS.get(name) or qt_members.pyqt_class(name)
    for setting in element.findall("property"):
        if setting.get("name") != "buddy" and widget.staticMetaObject.indexOfProperty(setting.get("name")) < 0:
            if element.get("class") != "Line":  # Designer's own name, with an orientation
                raise AttributeError(f"{name} has no property {setting.get('name')}")
        elif name in WIDGETS and setting.get("name") in vars(widget):
            setting.set("stdset", "0")  # PyQt5 would look for a setter


def _offered(name, refused):
    native = qt_members.pyqt_class(name)
    if issubclass(native, QtCore.QObject):
        return pythonqt.script_class(native)
    if name == "Qt":
        return SimpleNamespace(**{it: getattr(native, it) for it in set(dir(native)) - refused if it[0] != "_"})
    return type(name, (native,), dict.fromkeys(refused, _Refused())) if refused else native


class _Refused:
    def __get__(self, _instance, owner):
        raise AttributeError(f"Slicer's qt.{owner.__name__} may lack this member: see {qt_members.LIST}")


def add_module(name, **members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def install():
    classes = {name: _offered(name, refused) for name, refused in qt_members.listed().items()}
    add_module("qt", **{**classes, "QByteArray": pythonqt.QByteArray, "QUiLoader": QUiLoader})
    ctk = add_module("ctk")
    for name, widget in WIDGETS.items():
        setattr(ctk if name.startswith("ctk") else slicer, name, pythonqt.script_class(widget))
        add_module(name, **{name: widget})  # PyQt5 imports a form's custom widget by the name of its header
