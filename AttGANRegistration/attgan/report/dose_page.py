"""The tables and the page of a summed dose."""

from __future__ import annotations

from html import escape
from typing import TypedDict

from attgan.images.dose_volume import SHARES, StructureDose
from attgan.report.charts import dose_volume_plots
from attgan.report.html_tables import html_table
from attgan.report.page import embedded, plain_page
from attgan.report.table import Cell, Table, rounded

_SPELLED = {"GY": "Gy", "RELATIVE": "relative"}
_CAVEAT = (
    "The physical doses are added as they are: nothing is converted to EQD2, and nothing is calculated anew. A carried "
    "dose is only as right as its registration, so read that one's report too."
)


class DoseReport(TypedDict):
    """What dose.json holds."""

    format_version: int
    versions: dict[str, str]
    units: str
    weights: list[float]
    peak: float
    warnings: list[str]
    levels: list[float]
    structures: list[StructureDose]


def dose_table(report: DoseReport) -> Table:
    headings = ("Min", "Mean", "Max", *(f"D{share}%" for share in SHARES))
    columns = ("Structure", "Volume (mL)", *(_in_units(it, report) for it in headings), "Outside the grid (%)")
    rows: list[tuple[Cell, ...]] = []
    for one in report["structures"]:
        doses = (one["min"], one["mean"], one["max"], *one["dose_at_percent"].values())
        rows.append((one["name"], *map(rounded, (one["volume_ml"], *doses, one["outside_percent"]))))
    return Table("structures", "Dose by structure", columns, rows)


def histogram_table(report: DoseReport) -> Table:
    structures = report["structures"]
    columns = (_in_units("Dose", report), *(f"{one['name']} (%)" for one in structures))
    rows = zip(report["levels"], *(one["histogram_percent"] for one in structures), strict=True)
    return Table("dvh", "Dose-volume histograms", columns, [tuple(map(rounded, row)) for row in rows])


def _in_units(words: str, report: DoseReport) -> str:
    units = report["units"]
    return words if units == "unknown" else f"{words} ({_SPELLED.get(units, units)})"


def dose_summary(report: DoseReport) -> str:
    weights = report["weights"]
    weighted = f", with the weights {', '.join(f'{it:g}' for it in weights)}" if set(weights) != {1} else ""
    return f"Doses added: {len(weights)}{weighted}. {_in_units('Peak', report)}: {report['peak']:.4g}."


def dose_page(report: DoseReport) -> str:
    parts = [f"<p>{escape(dose_summary(report))} {_CAVEAT}</p>"]
    if report["warnings"]:
        items = "".join(f"<li>{escape(warning)}</li>" for warning in report["warnings"])
        parts.append(f'<section class="verdict check"><ul>{items}</ul></section>')
    if report["structures"]:
        curves = [(one["name"], one["histogram_percent"]) for one in report["structures"]]
        plots = dose_volume_plots(report["levels"], curves, _in_units("Dose", report))
        parts += ["<h2>Dose-volume histograms</h2>", *(embedded(it, "png", "Dose-volume histograms") for it in plots)]
        parts.append(f"<h2>Dose by structure</h2>{html_table(dose_table(report))}")
    return plain_page("Accumulated dose", parts)
