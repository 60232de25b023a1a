"""The report: one HTML file without scripts, which loads nothing from anywhere."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator
from dataclasses import replace
from html import escape
from typing import Any

import numpy as np
import scipy

from attgan import __version__
from attgan.inspection.subject import Inspection, Subject
from attgan.inspection.verdict import with_warnings
from attgan.report import plots
from attgan.report.notes import run_notes
from attgan.report.pictures import pictures
from attgan.report.tables import Cell, Table, tables

_HEAD = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.45 system-ui, sans-serif; color: #1c1c1c; background: white; max-width: 980px; margin: 1.5em auto;
  padding: 0 1em; overflow-wrap: break-word }
h1 { font-size: 1.4em } h2 { font-size: 1.15em; margin-top: 1.8em } img, svg { max-width: 100%; height: auto }
figure { margin: 1.2em 0; break-inside: avoid } figcaption { margin-bottom: .3em } footer { color: #555; margin: 2em 0 }
table { border-collapse: collapse; font-size: 13px } .number { text-align: right }
th, td { border-bottom: 1px solid #ddd; padding: .2em .6em; text-align: left; vertical-align: top }
.verdict { border-left: 8px solid; padding: .1em 1em } .verdict h2 { margin: .6em 0; font-size: 1.3em }
.good { border-color: #2b8a3e; background: #ebf7ee } .check { border-color: #e69500; background: #fff6e0 }
.bad { border-color: #c92a2a; background: #fdecec }
</style>"""
_CAVEAT = "These checks can show that a registration is wrong, never that it is right. Look at the pictures."
_NOTICE = "AttGANRegistration is research software, not a medical device."
_RUN_KEYS = ("device", "kernels", "threads", "working_spacing_mm", "metric", "generator", "extra_smoothing_mm")


def html_page(subject: Subject, inspection: Inspection, run_report: dict[str, Any] | None = None) -> str:
    """`run_report` is the report of the registration that made the transform, if that was ours."""
    figures, run = inspection.figures, run_report or {}
    verdict = with_warnings(figures["verdict"], run.get("warnings", []), run.get("notices", []))
    title = escape(f"Registration report: {figures['name']}" if figures["name"] else "Registration report")
    summary, *others = tables(figures)
    by_key = {table.key: table for table in others}
    histogram = by_key.pop("histogram")
    summary = replace(summary, rows=summary.rows[1 + len(figures["verdict"]["reasons"]) :])  # the verdict is above
    parts = [
        f"{_HEAD}<title>{title}</title></head><body><h1>{title}</h1>",
        f'<section class="verdict {verdict["level"]}"><h2>{escape(verdict["headline"])}</h2><ul>',
        *(f"<li>{escape(reason)}</li>" for reason in verdict["reasons"]),
        f"</ul><p>{_CAVEAT}</p></section>",
        *_pictures(subject, inspection),
        *_plots(figures),
        *(f"<h2>{escape(table.title)}</h2>{_table(table)}" for table in (summary, *by_key.values(), _settings(run))),
        f"<p></p><details><summary>{histogram.title}, as numbers</summary>{_table(histogram)}</details>",
        f"<footer>{_NOTICE}</footer></body></html>\n",
    ]
    page = with_notes("\n".join(parts), run_notes(run))
    return page.encode(errors="replace").decode()  # a file's name may hold bytes that are not text


def with_notes(page: str, notes: list[str]) -> str:
    """The page, with these sentences below its verdict."""
    return page.replace("</section>", "</section>" + "".join(f"<p>{escape(note)}</p>" for note in notes), 1)


def _pictures(subject: Subject, inspection: Inspection) -> Iterator[str]:
    yield "<h2>Pictures</h2>"
    if inspection.figures["fold_clusters"]:
        yield "<p>The slices go through the largest fold cluster.</p>"
    for picture in pictures(subject, inspection):
        picture.image.save(file := io.BytesIO(), "JPEG", quality=80, subsampling=0)
        source = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
        legend = plots.jacobian_legend() if picture.key == "jacobian" else ""
        yield _figure(picture.caption, f'<img id="{picture.key}" alt="Slices: {picture.key}" src="{source}">{legend}')


def _plots(figures: dict[str, Any]) -> Iterator[str]:
    yield "<h2>Plots</h2>"
    caption = f"The share of the {figures['statistics_over']} at each Jacobian. {figures['jacobian_meaning']}"
    yield _figure(caption, plots.histogram_plot(figures["jacobian_histogram"]))
    if scored := [row for row in figures.get("structures", []) if row["dice"] is not None]:
        some = f", for the worst {plots.MOST_STRUCTURES} of {len(scored)}" * (len(scored) > plots.MOST_STRUCTURES)
        yield _figure(f"Dice before (hollow) and after (filled){some}.", plots.dice_plot(scored))


def _settings(run: dict[str, Any]) -> Table:
    versions = run.get("versions") or {"attgan": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
    rows = {
        **run.get("settings", {}),
        **{f"{key} (as run)": run[key] for key in _RUN_KEYS if key in run},
        **{f"seconds: {stage}": seconds for stage, seconds in run.get("seconds", {}).items()},
        **{f"version of {name}": version for name, version in versions.items()},
    }
    title = "Settings and versions" if run else "Versions"
    return Table("settings", title, ("Name", "Value"), [(name, str(value)) for name, value in rows.items()])


def _figure(caption: str, body: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{body}</figure>"


def _table(table: Table) -> str:
    """Without the columns that are empty."""
    head, body = "", [""] * len(table.rows)
    for name, cells in zip(table.columns, zip(*table.rows, strict=True), strict=True):
        if any(cell is not None for cell in cells):
            style = "" if any(isinstance(cell, str) for cell in cells) else ' class="number"'
            head += f"<th{style}>{escape(name)}</th>"
            body = [f"{row}<td{style}>{_readable(cell)}</td>" for row, cell in zip(body, cells, strict=True)]
    return f"<table><thead><tr>{head}</tr></thead>{''.join(f'<tr>{row}</tr>' for row in body)}</table>"


def _readable(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else escape(str(cell))
