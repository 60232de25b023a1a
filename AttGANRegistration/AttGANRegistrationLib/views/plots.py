"""What a chart node cannot say: the names under its bars, and a legend beside the curves instead of over them."""

from __future__ import annotations

import numpy as np
import slicer
import vtk

from AttGANRegistrationLib.results import PREFIX, ResultNodes

LEGEND_FONT_SIZE = 11
_MOST_NAMES = 20  # fit side by side in a quarter of a small screen
_LONGEST_NAME = 16
_LEVEL_CHARACTERS = 48  # of all names together; longer ones stand upright

_followers: dict[str, _Follower] = {}  # by the ID of a plot view


def follow_views() -> None:
    """Slicer makes a plot view only when a layout first needs it."""
    layouts = slicer.app.layoutManager()
    for number in range(layouts.plotViewCount if layouts else 0):
        widget = layouts.plotWidget(number)
        view, chart = widget.mrmlPlotViewNode(), widget.plotView().chart()
        if view.GetID() not in _followers or _followers[view.GetID()].chart is not chart:
            _followers[view.GetID()] = _Follower(view, chart)
        _followers[view.GetID()].update()


class _Follower:
    """Dresses the view while it shows a chart of ours, and undoes that for any other."""

    def __init__(self, view: slicer.vtkMRMLPlotViewNode, chart: vtk.vtkChartXY) -> None:
        self.chart = chart
        self._view = view
        self._axis = chart.GetAxis(vtk.vtkAxis.BOTTOM)
        self._ticks: tuple[dict[int, str], bool] = ({}, False)
        view.AddObserver(vtk.vtkCommand.ModifiedEvent, self.update)
        self._axis.AddObserver(vtk.vtkChart.UpdateRange, self.update)

    def update(self, *_event: object) -> None:
        node = self._view.GetPlotChartNode()
        is_ours = node is not None and _is_ours(node)
        names = _names_to_show(node, self._axis.GetMinimum(), self._axis.GetMaximum()) if is_ours else {}
        if (names, is_ours) == self._ticks:
            return
        self._ticks = names, is_ours
        self.chart.GetLegend().SetInline(not is_ours)
        self.chart.GetLegend().SetVerticalAlignment(vtk.vtkChartLegend.CENTER if is_ours else vtk.vtkChartLegend.TOP)
        positions, labels = vtk.vtkDoubleArray(), vtk.vtkStringArray()
        for row, name in names.items():
            positions.InsertNextValue(row)
            labels.InsertNextValue(name)
        self._axis.SetCustomTickPositions(*((positions, labels) if names else (None, None)))
        is_upright = len(names) * max(map(len, names.values()), default=0) > _LEVEL_CHARACTERS
        text = self._axis.GetLabelProperties()
        text.SetOrientation(90 if is_upright else 0)
        text.SetJustification(vtk.VTK_TEXT_RIGHT if is_upright else vtk.VTK_TEXT_CENTERED)
        text.SetVerticalJustification(vtk.VTK_TEXT_CENTERED if is_upright else vtk.VTK_TEXT_TOP)


def _is_ours(chart: slicer.vtkMRMLPlotChartNode) -> bool:
    anchors = (node for node in slicer.mrmlScene.GetNodes() if node.GetAttribute(PREFIX + "formatVersion"))
    return any(ResultNodes(anchor).owns(chart) for anchor in anchors)


def _names_to_show(chart: slicer.vtkMRMLPlotChartNode, first: float, last: float) -> dict[int, str]:
    """By row. Where not all fit, the worst bars keep their names; zooming in brings the others."""
    series = chart.GetPlotSeriesNode()
    table = series and series.GetTableNode() and series.GetTableNode().GetTable()
    if not table or series.GetPlotType() != series.PlotTypeBar:
        return {}
    names, values = (table.GetColumnByName(it) for it in (series.GetLabelColumnName(), series.GetYColumnName()))
    if names is None or values is None:
        return {}
    rows = [row for row in range(table.GetNumberOfRows()) if first <= row <= last]
    sign = 1 if series.GetYColumnName().startswith("Dice") else -1
    shown: list[int] = []
    for row in sorted(rows, key=lambda row: np.nan_to_num(sign * values.GetValue(row), nan=np.inf)):
        if all(abs(row - other) >= len(rows) / _MOST_NAMES for other in shown):
            shown.append(row)
    return {row: _shortened(str(names.GetValue(row))) for row in sorted(shown)}


def _shortened(name: str) -> str:
    """In the middle, since names often differ only in a side at one end or a number at the other."""
    half = _LONGEST_NAME // 2
    return name if len(name) <= _LONGEST_NAME else f"{name[: half - 1]}..{name[1 - half :]}"
