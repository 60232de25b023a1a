"""What the stand-ins for Slicer's and CTK's widgets share. Each has the Qt base class that the real one has."""

from PyQt5 import QtCore, QtWidgets


def stored_property(kind, name, default, on_change=None):
    """A Qt property without a setter method: PythonQt cannot call one that is not a slot."""

    def write(self, value):
        vars(self)[f"_{name}"] = value
        if on_change:
            on_change(self)

    return QtCore.pyqtProperty(kind, lambda self: vars(self).get(f"_{name}", default), write)


class qSlicerStyle(QtWidgets.QProxyStyle):
    """Slicer packs its layouts more tightly than Qt does, which decides what fits on a laptop."""

    def pixelMetric(self, metric, option=None, widget=None):
        if metric in (self.PM_LayoutHorizontalSpacing, self.PM_LayoutVerticalSpacing):
            return 3
        if self.PM_LayoutLeftMargin <= metric <= self.PM_LayoutBottomMargin:
            return 4 if type(widget).__name__ == "ctkCollapsibleButton" else 6
        return super().pixelMetric(metric, option, widget)


class qMRMLWidget(QtWidgets.QWidget):
    _vtk_signals = ("mrmlSceneChanged(vtkMRMLScene*)",)
    mrmlSceneChanged = QtCore.pyqtSignal(object)

    def setMRMLScene(self, scene):
        self.mrmlSceneChanged.emit(scene)
