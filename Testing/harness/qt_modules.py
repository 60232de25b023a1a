"""Builds the `qt` and `ctk` modules, and the widget classes of `slicer`."""

import io
import sys
from types import ModuleType
from xml.etree import ElementTree

import slicer
from PyQt5 import QtCore, QtGui, QtWidgets, uic

from harness import pythonqt, widgets


class QUiLoader:
    def load(self, file):
        form = ElementTree.parse(file.fileName()).getroot()
        # PyQt5 cannot parse signals that carry VTK pointers, so the form's connections are taken out and made here.
        connections = form.find("connections")
        if connections is not None:
            form.remove(connections)
        root = uic.loadUi(io.BytesIO(ElementTree.tostring(form)))
        by_name = {child.objectName(): child for child in (root, *root.findChildren(QtCore.QObject))}
        for connection in () if connections is None else connections:
            slot = getattr(by_name[connection.findtext("receiver")], connection.findtext("slot").partition("(")[0])
            sender = by_name[connection.findtext("sender")]
            pythonqt.signal_by_signature(sender, connection.findtext("signal")).connect(slot)
        return pythonqt.to_script(root)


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
    for widget in (widgets.qMRMLWidget, widgets.qMRMLNodeComboBox, widgets.ctkCollapsibleButton):
        name = widget.__name__
        setattr(ctk if name.startswith("ctk") else slicer, name, pythonqt.script_class(widget))
        add_module(name, **{name: widget})  # PyQt5 imports a form's custom widget by the name of its header
