"""A cine's figures as table and plot nodes, which are filled again after each edit."""

from __future__ import annotations

from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.heart.tables import segment_table, strains_in, tables
from attgan.report.tables import Table
from AttGANRegistrationLib.cine.nodes import CineNodes
from AttGANRegistrationLib.cine.outlines import Segments
from AttGANRegistrationLib.cine.sequences import Node
from AttGANRegistrationLib.jobs.tables import fill_table_node
from AttGANRegistrationLib.scene.nodes import add_node, remove_nodes
from AttGANRegistrationLib.views.legends import Color
from AttGANRegistrationLib.views.plots import LEGEND_FONT_SIZE

_TIME, _FIRST_CURVE = 1, 2  # columns
_STRAIN_COLORS: tuple[Color, ...] = ((0.16, 0.44, 0.75), (0.85, 0.45, 0.1))


def write_figures(result: CineNodes, figures: dict[str, Any], segments: Segments) -> None:
    summary, curves = tables(figures)
    name = result.recall("run")["name"]
    node = result.node("table.curves") or add_node("vtkMRMLTableNode", _("{name} curves").format(name=name))
    if result.node("table.curves") is None:
        result.keep("table.curves", node)
    fill_table_node(node, curves)
    titles = [node.GetColumnName(column) for column in range(_FIRST_CURVE, len(curves.columns))]
    by_value = {segment.GetLabelValue(): segment.GetColor() for segment in segments.values()}
    volumes = {title: by_value[it["label"]] for title, it in zip(titles, figures["structures"], strict=False)}
    further = titles[len(volumes) :]
    strains = dict(zip(further, _STRAIN_COLORS[: len(strains_in(figures))], strict=False))
    rates = dict(zip(further[len(strains) :], strains.values(), strict=False))
    moves = {} if figures["heartbeat"] else dict(zip(further, volumes.values(), strict=True))
    _plot(result, "volumes", _("{name} volumes").format(name=name), _("Volume (mL)"), volumes)
    _plot(result, "strain", _("{name} strain").format(name=name), _("Strain from end-diastole (%)"), strains)
    _plot(result, "rate", _("{name} strain rate").format(name=name), _("Strain rate (1/s)"), rates)
    _plot(result, "displacement", _("{name} displacement").format(name=name), _("From the reference (mm)"), moves)
    _write_segments(result, segment_table(figures), _("{name} AHA segments").format(name=name))
    _summarise(result, summary, figures, "")


def write_problem(result: CineNodes, problem: str) -> None:
    """Figures that no longer fit the outlines must not stay in sight."""
    for key in result.plots:
        _plot(result, key, "", "", {})
    for node in filter(None, map(result.node, ("table.curves", "table.segments"))):
        fill_table_node(node, Table("curves", "", (_("Not measured"),), [(problem,)]))
    _summarise(result, Table("summary", "", (_("Not measured"),), [(problem,)]), None, problem)


def _write_segments(result: CineNodes, table: Table | None, name: str) -> None:
    node = result.node("table.segments")
    if table:
        fill_table_node(node or result.keep("table.segments", add_node("vtkMRMLTableNode", name)), table)
    elif node:
        remove_nodes([node])


def _summarise(result: CineNodes, summary: Table, figures: dict[str, Any] | None, problem: str) -> None:
    with slicer.util.NodeModify(result.anchor):
        fill_table_node(result.anchor, summary)
        result.store("figures", figures)
        result.store("problem", problem)


def _plot(result: CineNodes, key: str, name: str, axis: str, colors: dict[str, Color]) -> None:
    """`colors` has one for each column that is plotted. A chart stays when it has none, as a view may show it."""
    chart = result.node(f"plot.{key}")
    table = result.node("table.curves")
    if chart is None:
        if not colors:
            return
        chart = result.keep(f"plot.{key}", add_node("vtkMRMLPlotChartNode", name))
        chart.SetXAxisTitle(table and table.GetColumnName(_TIME))
        chart.SetYAxisTitle(axis)
        chart.SetLegendFontSize(LEGEND_FONT_SIZE)
    earlier: list[Node] = list(filter(None, map(chart.GetNthPlotSeriesNode, range(chart.GetNumberOfPlotSeriesNodes()))))
    remove_nodes(earlier[len(colors) :])
    for number, (title, color) in enumerate(colors.items()):
        series = earlier[number] if number < len(earlier) else _add_series(result, chart, f"series.{key}.{number}")
        with slicer.util.NodeModify(series):
            series.SetName(title)  # its name is its legend
            series.SetAndObserveTableNodeID(table and table.GetID())
            series.SetXColumnName(table and table.GetColumnName(_TIME))
            series.SetYColumnName(title)
            series.SetColor(color)


def _add_series(result: CineNodes, chart: Node, role: str) -> Node:
    series = result.keep(role, slicer.mrmlScene.AddNewNodeByClass("vtkMRMLPlotSeriesNode"))
    series.SetPlotType(series.PlotTypeScatter)
    chart.AddAndObservePlotSeriesNodeID(series.GetID())
    return series
