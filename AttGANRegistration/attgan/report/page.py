"""The report: one HTML file without scripts, which loads nothing from anywhere."""

from __future__ import annotations

import base64
import io
from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import numpy as np
import scipy

from attgan import __version__
from attgan.inspection.figures import Figures, Verdict
from attgan.inspection.identifiers import STAND_INS
from attgan.inspection.subject import Inspection, Subject
from attgan.report import plots
from attgan.report.decisions import decisions_table
from attgan.report.drawing import error_limit
from attgan.report.html_tables import LEGEND, html_table, pass_fail_html
from attgan.report.pass_fail_table import EXPLANATION
from attgan.report.pictures import pictures, places_to_show
from attgan.report.schema import PairReport
from attgan.report.tables import Table, figure_rows, identifier_rows, tables

_METRICS = {
    "mi": "mutual information",
    "mind": "local structure (MIND)",
    "mi+mind": "mutual information and local structure (MIND)",
}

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
.judged { width: 100% } .judged th, .judged td { text-align: right; padding: .2em .4em; border: 0 }
.judged th[colspan] { text-align: center; border-bottom: 1px solid #999; border-left: 8px solid white }
.judged th[rowspan], .judged td:first-child, .judged tbody td:nth-child(2) { text-align: left }
.judged tbody { border-top: 1px solid #ddd; break-inside: avoid } .limits { background: #f1f3f5; font-size: 11px }
.pass { color: #1e7a3c } .fail { color: #b3261e; background: #fdecec; font-weight: bold }
.flagged, .flags { color: #8a5800; font-style: italic } .unknown { color: #666; font-size: 11px }
.review { display: grid; grid-template-columns: max-content 1fr; gap: .6em 1em; break-inside: avoid }
.review div { border-bottom: 1px solid #555; min-height: 1.45em; white-space: pre-wrap; overflow-wrap: anywhere }
#comment { min-height: 4.35em }
@media print, (max-width: 900px) { .judged { font-size: 10px } .unknown, .limits { font-size: 8px } }
</style>"""
_CAVEAT = "These checks can show that a registration is wrong, never that it is right. Look at the pictures."
_NOTICE = "AttGANRegistration is research software, not a medical device."
_EXTRAPOLATED = (
    "The change is the transform's own: its Jacobian over the fixed structure, or else over the moving one. It need "
    "not equal the difference between two drawings. Where a structure is cut or lies outside the other scan's view, "
    "no image guided the deformation, and its change is extrapolated."
)
_COMPUTED = "No inverse was stored, so the inverse error only shows that the transform can be undone."
_PICTURES = "<h2>Pictures</h2>"
_RUN_KEYS = ("device", "kernels", "threads", "working_spacing_mm", "metric", "generator", "extra_smoothing_mm")


def run_notes(report: Mapping[str, Any]) -> list[str]:
    """From the report of a registration. Correlation is the usual metric, and gets no note."""
    metric = _METRICS.get(report.get("metric", ""))
    return ([f"The images were matched by {metric}."] if metric else []) + figure_notes(report.get("quality", {}))


def figure_notes(figures: Mapping[str, Any]) -> list[str]:
    notes = []
    if "guide_error_mm" in figures:
        notes.append(f"The guide landmarks end {figures['guide_error_mm']:.2f} mm from their partners on average.")
    if count := figures.get("landmarks_left_out"):
        which = "1 landmark is a guide, so it is" if count == 1 else f"{count} landmarks are guides, so they are"
        notes.append(f"{which} left out of the landmark error.")
    return notes


def html_page(subject: Subject, inspection: Inspection, run_report: PairReport | None = None) -> str:
    """`run_report` is the report of the registration that made the transform, if that was ours."""
    return _page(inspection.figures, "".join(_pictures(subject, inspection)), run_report or {})


def rewritten_page(page: str, figures: Figures, run_report: PairReport | None = None) -> str:
    """The page for these figures, with the pictures of an earlier one. It needs no images."""
    return _page(figures, page.partition(_PICTURES)[2].partition("<h2>")[0].strip(), run_report or {})


def _page(figures: Figures, drawn: str, run: Mapping[str, Any]) -> str:
    """`run` is empty for a transform of another tool's, and lacks keys if an earlier release stored it."""
    named = figures["name"] != STAND_INS["name"]
    title = escape(f"Registration report: {figures['name']}" if named else "Registration report")
    by_key = {table.key: table for table in tables(figures)}
    summary = Table("summary", "Summary", ("Figure", "Value"), figure_rows(figures))
    shown = [summary, *filter(None, map(by_key.get, ("landmarks", "folds")))]
    if run.get("decisions"):
        shown.append(decisions_table(run["decisions"]))
    shown.append(_settings(run))
    folded_away = filter(None, map(by_key.get, ("structures", "histogram")))
    parts = [
        f"{_HEAD}<title>{title}</title></head><body><h1>{title}</h1>",
        *verdict_section(figures["verdict"]),
        *(f"<p>{escape(note)}</p>" for note in (run_notes(run) if run else figure_notes(figures))),
        *_direction_and_review(figures),
        f"<p><b>Pass or fail: {figures['pass_fail']['summary']}</b></p>",
        *(_PICTURES, drawn),
        *(f"<h2>{places.title}</h2>{html_table(places)}" for places in filter(None, [by_key.get("worst_places")])),
        *_judged(figures, by_key),
        *("<h2>Plots</h2>", *_plots(figures)),
        *(f"<h2>{escape(table.title)}</h2>{html_table(table)}" for table in shown),
        *(f"<p></p><details><summary>{it.title}, as numbers</summary>{html_table(it)}</details>" for it in folded_away),
        f"<footer>{_NOTICE}</footer></body></html>\n",
    ]
    return "\n".join(parts).encode(errors="replace").decode()  # a file's name may hold bytes that are not text


def verdict_section(verdict: Verdict) -> Iterator[str]:
    yield f'<section class="verdict {verdict["level"]}"><h2>{escape(verdict["headline"])}</h2><ul>'
    yield from (f"<li>{escape(reason)}</li>" for reason in verdict["reasons"])
    yield f"</ul><p>{_CAVEAT}</p></section>"


def plain_page(title: str, parts: list[str]) -> str:
    """Another page in the report's style."""
    page = "\n".join([f"{_HEAD}<title>{title}</title></head><body><h1>{title}</h1>", *parts])
    return f"{page}\n<footer>{_NOTICE}</footer></body></html>\n".encode(errors="replace").decode()


def embedded(picture: bytes, kind: str, words: str) -> str:
    return f'<img alt="{words}" src="data:image/{kind};base64,{base64.b64encode(picture).decode()}">'


def _direction_and_review(figures: Figures) -> Iterator[str]:
    yield f"<h2>Direction</h2><p>{escape(figures['direction'])}</p>"
    if figures["identifiers"]:
        yield html_table(Table("identifiers", "", ("Identifier", "Value"), identifier_rows(figures)))
    yield '<h2>Review</h2><div class="review">'
    for key, text in (("reviewer", figures["reviewer"]), ("date", ""), ("comment", figures["comment"])):
        # A blank one can be typed into before printing.
        yield f'<b>{key.title()}</b><div id="{key}"{"" if text else " contenteditable"}>{escape(text)}</div>'
    yield "</div>"


def _judged(figures: Figures, by_key: dict[str, Table]) -> Iterator[str]:
    """Pass or fail, and volume change. With nothing to judge the structures by, their change comes first."""
    table = by_key["pass_fail"]
    notes = f"{LEGEND} {EXPLANATION}"
    if figures["inverse"] == "computed":
        notes += f" {_COMPUTED}"
    parts = [
        f"<h2>{table.title}</h2><p><b>{figures['pass_fail']['summary']}</b></p>{pass_fail_html(table)}<p>{notes}</p>"
    ]
    if volumes := by_key.get("volume_change"):
        parts.append(f"<h2>{volumes.title}</h2><p>{escape(_EXTRAPOLATED)}</p>{html_table(volumes)}")
    yield from parts if "dice" in figures else reversed(parts)


def _pictures(subject: Subject, inspection: Inspection) -> Iterator[str]:
    if inspection.figures["fold_clusters"]:
        yield "<p>The slices go through the largest fold cluster.</p>"
    elif places_to_show(inspection.figures):
        yield "<p>The slices go through the worst place.</p>"
    for picture in pictures(subject, inspection):
        picture.image.save(file := io.BytesIO(), "JPEG", quality=80, subsampling=0)
        source = "data:image/jpeg;base64," + base64.b64encode(file.getvalue()).decode()
        legend = plots.jacobian_legend() if picture.key == "jacobian" else ""
        if picture.key == "likely_error":
            legend = plots.error_legend(error_limit(inspection.figures))
        yield figure(picture.caption, f'<img id="{picture.key}" alt="Slices: {picture.key}" src="{source}">{legend}')


def _plots(figures: Figures) -> Iterator[str]:
    caption = f"The share of the {figures['statistics_over']} at each Jacobian. {figures['jacobian_meaning']}"
    yield figure(caption, plots.histogram_plot(figures["jacobian_histogram"]))
    if scored := [row for row in figures.get("structures", []) if row["dice"] is not None]:
        caption = "Dice before (hollow) and after (filled)"
        if len(scored) > plots.MOST_STRUCTURES:
            caption += f", for the worst {plots.MOST_STRUCTURES} of {len(scored)}"
        yield figure(f"{caption}.", plots.dice_plot(scored))


def _settings(run: Mapping[str, Any]) -> Table:
    versions = run.get("versions") or {"attgan": __version__, "numpy": np.__version__, "scipy": scipy.__version__}
    rows = {
        **run.get("settings", {}),
        **{f"{key} (as run)": run[key] for key in _RUN_KEYS if key in run},
        **{f"seconds: {stage}": seconds for stage, seconds in run.get("seconds", {}).items()},
        **{f"version of {name}": version for name, version in versions.items()},
    }
    title = "Settings and versions" if run else "Versions"
    return Table("settings", title, ("Name", "Value"), [(name, str(value)) for name, value in rows.items()])


def figure(caption: str, body: str) -> str:
    return f"<figure><figcaption>{escape(caption)}</figcaption>{body}</figure>"
