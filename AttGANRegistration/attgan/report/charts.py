"""The command line's charts, as PNG. matplotlib is slow to load and Slicer lacks it, so drawing imports it."""

from __future__ import annotations

import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from attgan.images.structure_names import distinct_names, structure_name
from attgan.report.tables import volume_caveat

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

    from attgan.cohort import Reliability

COLOURS = ("#1459b8", "#d9531e", "#1a9471", "#a347ba", "#c99700", "#4fb0e0", "#8a5a3c", "#e070a0")
_BOX_COLOURS = (("#d9531e", "#f6c9b6"), ("#1459b8", "#b3cdf0"))  # line and fill
_STYLE = {
    "text.parse_math": False,  # a name may hold a $
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlelocation": "left",
    "axes.axisbelow": True,
    "grid.color": "#e2e2e2",
    "legend.frameon": False,
}
_WIDTH, _HEIGHT, _ROW = 9.4, 3.8, 0.26  # inches
_MOST_ROWS = 75
_LONGEST_NAME = 48

Line = tuple[str, np.ndarray, np.ndarray]
"""A name, with its x and y values."""


def box_plot(title: str, series: Sequence[str], rows: Sequence[tuple[str, Sequence[Sequence[float]]]]) -> bytes:
    """Each row is a name and the Dice values of two series. Many rows run on into further columns."""
    columns = math.ceil(len(rows) / _MOST_ROWS)
    depth = math.ceil(len(rows) / columns)
    with _figure(max(8.5 * columns, _WIDTH), 1.9 + _ROW * depth) as figure:
        for column, axes in enumerate(figure.subplots(1, columns, squeeze=False)[0]):
            shown = rows[column * depth : (column + 1) * depth]
            boxes = [_boxes(axes, [groups[place] for _, groups in shown], place) for place in (0, 1)]
            axes.set_yticks(range(len(shown)), [_short(name) for name, _ in shown])
            axes.set(xlim=(-0.01, 1.01), ylim=(depth - 0.5, -0.5), xlabel="Dice")
            axes.tick_params("x", labeltop=depth > 20)
            axes.grid(axis="x")
            for row in range(0, len(shown), 2):
                axes.axhspan(row - 0.5, row + 0.5, color="#f3f3f3", linewidth=0, zorder=0)
        figure.suptitle(f"{title}\nBoxes: median and quartiles. Whiskers: least and greatest.")
        figure.legend(boxes, series, loc="outside lower center", ncols=2)
        return _png(figure)


def _boxes(axes: Axes, groups: Sequence[Sequence[float]], place: int) -> Any:
    """The first or the second series of each row. Returns a handle for the legend."""
    line, fill = _BOX_COLOURS[place]
    least, lower, median, upper, greatest = np.array([np.percentile(it, (0, 25, 50, 75, 100)) for it in groups]).T
    levels = np.arange(len(groups)) + 0.44 * (place - 0.5)
    axes.hlines(levels, least, greatest, line, linewidth=1, zorder=2)
    bars = axes.barh(levels, upper - lower, 0.34, lower, color=fill, edgecolor=line, zorder=3)
    axes.vlines(median, levels - 0.2, levels + 0.2, line, linewidth=2, zorder=4)
    return bars


def curve_plot(figures: Mapping[str, Any]) -> bytes:
    """From `attgan.heart.curves.measure`, with at least one structure. Of many, those with a role come first."""
    times = np.array(figures["times"])
    x_title = "Frame" if (times == np.arange(len(times))).all() else "Time"
    if unit := figures["time_unit"]:
        x_title = f"Time ({unit})"
    marks = {"ED": times[figures["end_diastole"]]} if figures.get("heartbeat", True) else {}
    if (ventricle := figures["cavity"] or figures["right_ventricle"]) and ventricle["stroke_volume_ml"]:
        marks["ES"] = times[ventricle["end_systole"]]

    structures = sorted(figures["structures"], key=lambda structure: not structure["role"])
    shown = {structure["label"]: structure for structure in structures[: len(COLOURS)]}
    names = distinct_names(shown, {label: legible(label, structure["name"]) for label, structure in shown.items()})
    title = "Volume (mL)"
    if len(shown) < len(structures):
        title += f", of {len(shown)} of the {len(structures)} structures"
    names = {label: names[label] + volume_caveat(figures, one) for label, one in shown.items()}
    charts = {title: [(names[label], times, np.array(one["volumes_ml"])) for label, one in shown.items()]}
    if strain := figures["strain"]:
        charts["Global strain from end-diastole (%)"] = [
            (name.capitalize(), times, np.array(strain[name]["percent"]))
            for name in ("circumferential", "longitudinal", "radial")
            if name in strain
        ]

    with _figure(_WIDTH, _HEIGHT * len(charts)) as figure:
        for axes, (title, lines) in zip(figure.subplots(len(charts), squeeze=False)[:, 0], charts.items(), strict=True):
            _draw_lines(axes, lines, title, x_title)
            if x_title == "Frame":
                axes.locator_params("x", integer=True)
            for name, time in marks.items():
                axes.axvline(time, color="#aaa", linewidth=1, zorder=1)
                axes.text(time, 1.01, name, ha="center", va="bottom", transform=axes.get_xaxis_transform())
        return _png(figure)


def reliability_plot(figures: Reliability, labels: Mapping[str, int] | None = None) -> bytes:
    """From `attgan.cohort.summarise`, with a step at each case. Of many structures, only the mean and the weakest.

    `labels` has the value of each name.
    """
    cases = figures["cases"]
    *names, overall = figures["structures"]
    title = f"Reliability R(d): the share of {len(cases)} {'case' if len(cases) == 1 else 'cases'} with a Dice above d"
    if len(names) >= len(COLOURS):
        title += f"\nThe weakest {len(COLOURS) - 1} of {len(names)} structures, and the mean of all"
        names = sorted(names, key=lambda name: figures["structures"][name]["mean"])[: len(COLOURS) - 1]
    dice = {name: sorted(row[name] for row in cases.values() if name in row) for name in [*names, overall]}
    lowest = min(values[0] for values in dice.values())
    start = np.clip(np.floor(10 * lowest - 0.5) / 10, 0, 0.7)
    shown = {name: legible(label, name) for name, label in (labels or {}).items()}
    lines = [
        (shown.get(name, name), np.r_[start, np.repeat(values, 2), 1], np.linspace(1, 0, len(values) + 1).repeat(2))
        for name, values in dice.items()
    ]
    with _figure(_WIDTH, _HEIGHT) as figure:
        axes = figure.subplots()
        _draw_lines(axes, lines, title, "Dice d")
        axes.set_ylabel("R(d)")
        return _png(figure)


def dose_volume_plots(
    levels: Sequence[float], curves: Sequence[tuple[str, Sequence[float]]], x_title: str
) -> list[bytes]:
    """As many as give each structure a colour of its own."""
    lines = [(name, np.array(levels), np.array(shares)) for name, shares in curves]
    plots = []
    for start in range(0, len(lines), len(COLOURS)):
        with _figure(_WIDTH, _HEIGHT) as figure:
            title = "Share of each structure that gets at least this dose (%)"
            _draw_lines(figure.subplots(), lines[start : start + len(COLOURS)], title, x_title)
            plots.append(_png(figure))
    return plots


def _draw_lines(axes: Axes, lines: Sequence[Line], title: str, x_title: str) -> None:
    """The y axis includes 0."""
    drawn = [axes.plot(x, y, color=colour, linewidth=2)[0] for (_, x, y), colour in zip(lines, COLOURS, strict=False)]
    axes.axhline(0, color="#888", linewidth=1, zorder=1)
    axes.set_title(title, pad=18)
    axes.set_xlabel(x_title)
    axes.margins(x=0.01)
    axes.grid(axis="y")
    # A legend leaves out a name that begins with an underscore, so the names are set afterwards.
    legend = axes.legend(drawn, ["name"] * len(drawn), loc="upper left", bbox_to_anchor=(1.01, 1))
    for text, (name, _, _) in zip(legend.get_texts(), lines, strict=True):
        text.set_text(_short(name))


def legible(label: int, name: str) -> str:
    """A name in a script that the font lacks gives way to the label's value."""
    from matplotlib import font_manager

    known = font_manager.get_font(font_manager.findfont("DejaVu Sans")).get_charmap()
    return name if all(ord(letter) in known for letter in "".join(name.split())) else structure_name(label)


def _short(name: str) -> str:
    """On one line. A long name keeps both its ends."""
    name = " ".join(name.split()).encode(errors="replace").decode()
    half = _LONGEST_NAME // 2 - 1
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}...{name[-half:]}"


@contextmanager
def _figure(width: float, height: float) -> Iterator[Figure]:
    """In our own style, whatever the user's matplotlibrc says."""
    from matplotlib import style
    from matplotlib.figure import Figure

    with style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield Figure((width, height), dpi=100, layout="constrained")


def _png(figure: Figure) -> bytes:
    from matplotlib.backends.backend_agg import FigureCanvasAgg

    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB").save(file := io.BytesIO(), "PNG")
    return file.getvalue()
