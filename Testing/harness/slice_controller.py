"""The parts of the bar above a slice view that the module touches."""

from PyQt5 import QtWidgets

from harness import pythonqt
from harness.widgets import stored_property


class qMRMLSliderWidget(QtWidgets.QWidget):
    spinBoxVisible = stored_property(bool, "spinBoxVisible", True)


class qMRMLSliceControllerWidget:
    def __init__(self):
        self._slider, self._label = qMRMLSliderWidget(), QtWidgets.QLabel()
        self._label.setMinimumWidth(self._label.fontMetrics().horizontalAdvance("XX"))  # so a longer one is clipped

    def sliceOffsetSlider(self):
        return pythonqt.to_script(self._slider)

    def viewLabel(self):
        return pythonqt.to_script(self._label)
