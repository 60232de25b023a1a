"""The volume and strain curves of a cine."""

from __future__ import annotations

import unicodedata
from typing import Any

import numpy as np

from attgan.report.charts import COLOURS, Chart, draw_charts


def curve_plot(figures: dict[str, Any]) -> bytes:
    """From `attgan.heart.curves.measure`, with at least one structure. Of many, those with a role come first."""
    times, unit, strain = np.array(figures["times"]), figures["time_unit"], figures["strain"]
    x_title = f"Time ({unit})" if unit else "Frame" if (times == np.arange(len(times))).all() else "Time"
    marks = {"ED": times[figures["end_diastole"]]}
    if (ventricle := figures["cavity"] or figures["right_ventricle"]) and ventricle["stroke_volume_ml"]:
        marks["ES"] = times[ventricle["end_systole"]]
    structures = sorted(figures["structures"], key=lambda structure: not structure["role"])
    volumes = [(_legible(one), times, np.array(one["volumes_ml"])) for one in structures[: len(COLOURS)]]
    shown = f", of {len(volumes)} of the {len(structures)} structures" if len(volumes) < len(structures) else ""
    charts = [Chart(f"Volume (mL){shown}", x_title, volumes, marks)]
    if strain:
        lines = [
            (name.capitalize(), times, np.array(strain[name]["percent"])) for name in ("circumferential", "radial")
        ]
        charts.append(Chart("Global strain from end-diastole (%)", x_title, lines, marks))
    return draw_charts(charts)


def _legible(structure: dict[str, Any]) -> str:
    """Pillow's own font has little more than ASCII, so accents go, and a name in another script gives way."""
    plain = "".join(
        part for part in unicodedata.normalize("NFKD", structure["name"]) if not unicodedata.combining(part)
    )
    return plain if plain.isascii() else f"Label {structure['label']}"
