"""A result's figures as table and plot nodes."""

from __future__ import annotations

import math

import slicer
import vtk
from slicer.i18n import tr as _

from attgan.report.tables import Table
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.views.plots import LEGEND_FONT_SIZE

# Slicer saves a table as tab-separated text, and would lose the rest of a cell at one of these.
_SAFE_IN_A_SAVED_TABLE = str.maketrans('"\t\r\n', "\N{RIGHT DOUBLE QUOTATION MARK}   ")


def add_tables_and_plots(result: InspectionResult, name: str) -> None:
    for table in result.figure_tables:
        role = f"table.{table.key}"
        node = result.node(role) or result.keep(role, add_node("vtkMRMLTableNode", f"{name} {table.title}"))
        fill_table_node(node, table)
        if plotted := _plotted_columns(table):
            _add_chart(result, _("{name} {table} plot").format(name=name, table=table.title), node, table, *plotted)


def fill_table_node(node: slicer.vtkMRMLTableNode, table: Table) -> None:
    with slicer.util.NodeModify(node):
        node.RemoveAllColumns()
        for title, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
            numeric = not any(isinstance(cell, str) for cell in cells)
            column = vtk.vtkDoubleArray() if numeric else vtk.vtkStringArray()
            column.SetName(title.translate(_SAFE_IN_A_SAVED_TABLE))
            for cell in cells:
                if numeric:
                    column.InsertNextValue(math.nan if cell is None else cell)
                else:
                    column.InsertNextValue("" if cell is None else str(cell).translate(_SAFE_IN_A_SAVED_TABLE))
            node.AddColumn(column)
        node.SetUseColumnTitleAsColumnHeader(True)
        node.SetLocked(True)


def _plotted_columns(table: Table) -> tuple[str, list[str]] | None:
    """The column along x, and those along y."""
    if table.key == "histogram":
        return table.columns[0], [table.columns[1]]
    words = {"structures": "Dice", "landmarks": "Error"}.get(table.key)
    filled = [title for title, *cells in zip(table.columns, *table.rows, strict=True) if set(cells) != {None}]
    along_y = [title for title in filled if words and title.startswith(words)]
    return (table.columns[0], along_y) if along_y else None


def _add_chart(
    result: InspectionResult, name: str, node: slicer.vtkMRMLTableNode, table: Table, x: str, ys: list[str]
) -> None:
    chart = add_node("vtkMRMLPlotChartNode", name)
    result.keep(f"plot.{table.key}", chart)
    is_curve = table.key == "histogram"
    for title, color in zip(reversed(ys), ((0.16, 0.44, 0.75), (0.65, 0.65, 0.65)), strict=False):
        series = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode", title)  # its name is its legend
        result.keep(f"series.{table.key}.{title.replace(' ', '')}", series)
        series.SetAndObserveTableNodeID(node.GetID())
        series.SetPlotType(series.PlotTypeScatter if is_curve else series.PlotTypeBar)
        series.SetMarkerStyle(series.MarkerStyleNone)
        series.SetLineStyle(series.LineStyleSolid if is_curve else series.LineStyleNone)  # thin bars would be all rim
        series.SetXColumnName(x if is_curve else "")
        series.SetLabelColumnName("" if is_curve else x)
        series.SetYColumnName(title)
        series.SetColor(color)
        chart.AddAndObservePlotSeriesNodeID(series.GetID())
    chart.SetTitle(table.title)
    chart.SetXAxisTitle(x if is_curve else "")  # bars have their names there
    chart.SetLegendFontSize(LEGEND_FONT_SIZE)
    chart.SetYAxisTitle(ys[-1])
    chart.SetXAxisLogScale(is_curve)
    chart.SetLegendVisibility(len(ys) > 1)
