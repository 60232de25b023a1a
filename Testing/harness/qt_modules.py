"""Builds the `qt` and `ctk` modules, and the widget classes of `slicer`."""

import io
import sys
from types import ModuleType
from xml.etree import ElementTree

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets, uic

from harness import ctk_widgets, node_selector, pythonqt, widgets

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
            _set_own_properties_by_name(widget)
        root = uic.loadUi(io.BytesIO(ElementTree.tostring(form)))
        by_name = {child.objectName(): child for child in (root, *root.findChildren(QtCore.QObject))}
        for connection in () if connections is None else connections:
            slot = getattr(by_name[connection.findtext("receiver")], connection.findtext("slot").partition("(")[0])
            sender = by_name[connection.findtext("sender")]
            pythonqt.signal_by_signature(sender, connection.findtext("signal")).connect(slot)
        return pythonqt.to_script(root)


def _set_own_properties_by_name(element):
    """Slicer takes a property that a class lacks without a word, and ignores it. Here that raises."""
    if widget := WIDGETS.get(element.get("class")):
        for setting in element.findall("property"):
            if widget.staticMetaObject.indexOfProperty(setting.get("name")) < 0:
                raise AttributeError(f"{widget.__name__} has no property {setting.get('name')}")
            if setting.get("name") in vars(widget):
                setting.set("stdset", "0")


def add_module(name, **members):
    module = sys.modules[name] = ModuleType(name)
    vars(module).update(members)
    return module


def install():
    classes = {
        name: pythonqt.script_class(member) if issubclass(member, QtCore.QObject) else member
        for part in (QtCore, QtGui, QtWidgets)
        for name in dir(part)
        if name.startswith("Q") and isinstance(member := getattr(part, name), type)
    }
    add_module("qt", **{**classes, "QByteArray": pythonqt.QByteArray, "QUiLoader": QUiLoader})
    ctk = add_module("ctk")
    for name, widget in WIDGETS.items():
        setattr(ctk if name.startswith("ctk") else slicer, name, pythonqt.script_class(widget))
        add_module(name, **{name: widget})  # PyQt5 imports a form's custom widget by the name of its header
