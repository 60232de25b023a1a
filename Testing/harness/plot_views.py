"""A plot view, whose chart stays empty and is never drawn."""

import vtk

from harness.rendering import ViewWidget


class qMRMLPlotView:
    def __init__(self):
        self._chart = vtk.vtkChartXY()

    def chart(self):
        return self._chart


class qMRMLPlotWidget(ViewWidget):
    def __init__(self, node):
        self._node, self._view = node, qMRMLPlotView()

    def mrmlPlotViewNode(self):
        return self._node

    def plotView(self):
        return self._view
