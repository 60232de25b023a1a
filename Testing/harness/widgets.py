"""What the stand-ins for Slicer's and CTK's widgets share. Each has the Qt base class that the real one has."""

from PyQt5 import QtCore, QtWidgets


def stored_property(kind, name, default, on_change=None):
    """A Qt property without a setter method: PythonQt cannot call one that is not a slot."""

    def write(self, value):
        vars(self)[f"_{name}"] = value
        if on_change:
            on_change(self)

    return QtCore.pyqtProperty(kind, lambda self: vars(self).get(f"_{name}", default), write)


class qMRMLWidget(QtWidgets.QWidget):
    _vtk_signals = ("mrmlSceneChanged(vtkMRMLScene*)",)
    mrmlSceneChanged = QtCore.pyqtSignal(object)

    def setMRMLScene(self, scene):
        self.mrmlSceneChanged.emit(scene)
