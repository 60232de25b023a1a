"""The report of a sequence: one HTML file without scripts, which loads nothing from anywhere and names no file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from html import escape
from typing import Any

from attgan import __version__
from attgan.heart.bullseye import bullseye
from attgan.heart.movie import movie
from attgan.heart.outlines import Outline
from attgan.heart.tables import displacements, segment_table, strains_in, structure_titles, tables
from attgan.images.cine import Cine
from attgan.inspection.figures import Verdict
from attgan.report.charts import COLOURS
from attgan.report.decisions import decisions_table
from attgan.report.html_tables import html_table
from attgan.report.page import embedded, figure, plain_page, verdict_section
from attgan.report.plots import curves_plot
from attgan.report.table import Table
from attgan.report.tables import volume_caveat

_BELOW_THE_PLANE = "What an outline holds above the valve plane is shown here, but does not count in its volume."


def sequence_page(
    cine: Cine, outlines: Sequence[Outline], figures: dict[str, Any], run: Mapping[str, Any], verdict: Verdict
) -> str:
    """`run` is the registration's report."""
    title = "Cine report" if figures["heartbeat"] else "Sequence report"
    summary, curves = tables(figures)
    structures = sorted(figures["structures"], key=lambda structure: not structure["role"])
    colours = {structure["label"]: colour for structure, colour in zip(structures, COLOURS, strict=False)}
    caption = "The outlines on every frame, in the colours of the curves." if outlines else "The frames, as given."
    if figures["valve_plane"]:
        caption += f" {_BELOW_THE_PLANE}"
    parts = [
        *verdict_section(verdict),
        f"<h2>{summary.title}</h2>{html_table(summary)}",
        "<h2>Movie</h2>",
        figure(caption, embedded(movie(cine, outlines, figures["reference"], colours), "gif", "Movie")),
        *_curves(figures, curves.columns[1] if figures["time_unit"] else "Frame", colours),
    ]
    if segments := segment_table(figures):
        parts += [f"<h2>{segments.title}</h2>", embedded(bullseye(figures), "png", "Bull's-eye"), html_table(segments)]
    parts += [f"<h2>{table.title}</h2>{html_table(table)}" for table in _of_the_run(run)]
    parts.append(f"<p></p><details><summary>The curves, as numbers</summary>{html_table(curves)}</details>")
    return plain_page(title, parts)


def _curves(figures: dict[str, Any], x_title: str, colours: Mapping[int, str]) -> Iterator[str]:
    labels = [structure["label"] for structure in figures["structures"]]
    titled = list(zip(structure_titles(figures), figures["structures"], strict=True))
    charts = {
        "Volume (mL)": [(name, it["volumes_ml"], colours[it["label"]]) for name, it in titled if it["label"] in colours]
    }
    caveats = [name + caveat for name, it in titled if (caveat := volume_caveat(figures, it))]
    captions = {"Volume (mL)": ". ".join(["Volume (mL)", *caveats])}
    for title, key in (("Global strain from end-diastole (%)", "percent"), ("Strain rate (1/s)", "rate_per_s")):
        named = zip(strains_in(figures), COLOURS[3:], strict=False)
        charts[title] = [
            (name.capitalize(), ys, colour) for name, colour in named if (ys := figures["strain"][name][key])
        ]
    moves = displacements(figures)
    if not figures["heartbeat"]:
        charts["Displacement of each centre from the reference (mm)"] = [
            (*move, colours[label]) for label, move in zip(labels, moves, strict=False) if label in colours
        ]
    points = moves[len(labels) :]
    which = "each point" if len(points) <= len(COLOURS) else f"the first {len(COLOURS)} of {len(points)} points"
    charts[f"Displacement of {which} from the reference (mm)"] = [
        (*move, colour) for move, colour in zip(points, COLOURS, strict=False)
    ]
    if any(charts.values()):
        yield "<h2>Curves</h2>"
    for title, lines in charts.items():
        if lines:
            yield figure(captions.get(title, title), curves_plot(escape(title), x_title, figures["times"], lines))


def _of_the_run(run: Mapping[str, Any]) -> Iterator[Table]:
    quality = run["quality"]
    correlations = "{correlation_before:.2f} before, {correlation_after:.2f} after".format(**quality)
    rows = {
        "Worst frame's correlation": correlations,
        "Folded cells": str(quality["folded_cells"]),
        "Inverse error": f"{quality['inverse_error_mm']:.3f} mm",
        "Version of attgan": run.get("versions", {}).get("attgan", __version__),
    }
    yield Table("registration", "Registration", ("Figure", "Value"), list(rows.items()))
    if run.get("decisions"):
        yield decisions_table(run["decisions"])
