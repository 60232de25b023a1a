"""The command line's charts, as PNG."""

from __future__ import annotations

import io
import math
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

COLOURS = ("#1459b8", "#d9531e", "#1a9471", "#a347ba", "#c99700", "#4fb0e0", "#8a5a3c", "#e070a0")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 940, 360, 64, 690, 44, 304
_FINER = 2  # drawn larger, for smooth lines
_LONGEST_NAME = 28

_COLOURS = (("#d9531e", "#f6c9b6"), ("#1459b8", "#b3cdf0"))  # line and fill
_MOST_ROWS, _ROW, _AXIS, _MARGIN, _BOX_TOP, _BOX_BOTTOM = 75, 22, 320, 22, 88, 34
_BOX_LONGEST_NAME = 52
_BOX_FINER = 2  # drawn larger, for smooth lines
_KEY = "Boxes: median and quartiles. Whiskers: least and greatest."


@dataclass(frozen=True, eq=False)
class Chart:
    """Each line is a name with its x and y values. `marks` are named upright lines, at their x."""

    title: str
    x_title: str
    lines: list[tuple[str, np.ndarray, np.ndarray]]
    marks: dict[str, float] = field(default_factory=dict)


def draw_charts(charts: Sequence[Chart]) -> bytes:
    """One above the other. Each y axis includes 0."""
    sheet = Image.new("RGB", (_WIDTH, _HEIGHT * len(charts)))
    for number, chart in enumerate(charts):
        sheet.paste(_draw(chart), (0, number * _HEIGHT))
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _draw(chart: Chart) -> Image.Image:
    image = Image.new("RGB", (_FINER * _WIDTH, _FINER * _HEIGHT), "white")
    pen = ImageDraw.Draw(image)
    font = ImageFont.load_default(_FINER * 14)

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((_FINER * x, _FINER * y), words, "#222", font, anchor)

    def line(x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray, colour: str, width: int) -> None:
        pen.line((_FINER * np.column_stack([x, y])).ravel().tolist(), colour, width, "curve")

    xs, ys = (np.concatenate([one[axis] for one in chart.lines]) for axis in (1, 2))
    x_range = (xs.min(), xs.max())
    y_ticks = _ticks(min(ys.min(), 0), max(ys.max(), 0))

    def across(x: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(x, x_range, (_LEFT, _RIGHT)))

    def up(y: np.ndarray | float) -> np.ndarray:
        return np.asarray(np.interp(y, y_ticks[[0, -1]], (_BOTTOM, _TOP)))

    text(_LEFT, 14, chart.title, "lm")
    text((_LEFT + _RIGHT) / 2, _BOTTOM + 38, chart.x_title, "mm")
    for tick, y in zip(y_ticks, up(y_ticks), strict=True):
        line((_LEFT, _RIGHT), (y, y), "#e2e2e2" if tick else "#888", 2)
        text(_LEFT - 8, y, f"{tick:g}", "rm")
    x_ticks = _ticks(*x_range)
    x_ticks = x_ticks[(x_range[0] - 1e-9 <= x_ticks) & (x_ticks <= x_range[1] + 1e-9)]
    for tick, x in zip(x_ticks, across(x_ticks), strict=True):
        line((x, x), (_BOTTOM, _BOTTOM + 5), "#888", 2)
        text(x, _BOTTOM + 16, f"{tick:g}", "mm")
    for name, x in zip(chart.marks, across(np.array(list(chart.marks.values()))), strict=True):
        line((x, x), (_TOP, _BOTTOM), "#aaa", 2)
        text(x, _TOP - 9, name, "mm")
    for number, ((name, x, y), colour) in enumerate(zip(chart.lines, cycle(COLOURS))):
        row = _TOP + 8 + 22 * number
        line(across(x), up(y), colour, 5)
        line((_RIGHT + 16, _RIGHT + 38), (row, row), colour, 5)
        name = " ".join(name.split())
        text(_RIGHT + 44, row, name if len(name) <= _LONGEST_NAME else name[: _LONGEST_NAME - 3] + "...", "lm")
    return image.reduce(_FINER)


def _ticks(low: float, high: float) -> np.ndarray:
    """Round numbers that enclose the range."""
    least = (high - low or 1) / 10.5
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least][0]
    first = np.floor(low / step + 1e-9)
    return step * np.arange(first, max(np.ceil(high / step - 1e-9), first + 1) + 1)


def box_plot(title: str, series: tuple[str, str], rows: Sequence[tuple[str, Sequence[Sequence[float]]]]) -> bytes:
    """Each row is a name and the values of both series. Many rows run on into further columns."""
    font = ImageFont.load_default(_BOX_FINER * 13)
    names = [_drawable(name) for name, _ in rows]
    columns = math.ceil(len(rows) / _MOST_ROWS)
    depth = math.ceil(len(rows) / columns)
    indent = _MARGIN + max(map(font.getlength, names)) / _BOX_FINER + 10
    width = indent + _AXIS
    full_width = max(columns * width, _MARGIN + max(map(font.getlength, (title, _KEY))) / _BOX_FINER) + _MARGIN
    image = Image.new(
        "RGB", (_BOX_FINER * math.ceil(full_width), _BOX_FINER * (_BOX_TOP + depth * _ROW + _BOX_BOTTOM)), "white"
    )
    pen = ImageDraw.Draw(image)

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((_BOX_FINER * x, _BOX_FINER * y), words, "#222", font, anchor)

    def block(left: float, right: float, y: float, reach: float, fill: str, edge: str | None = None) -> None:
        pen.rectangle([_BOX_FINER * value for value in (left, y - reach, right, y + reach)], fill, edge, _BOX_FINER)

    text(_MARGIN, 16, title, "lm")
    text(_MARGIN, 35, _KEY, "lm")
    x = float(_MARGIN)
    for name, (colour, fill) in zip(series, _COLOURS, strict=True):
        block(x, x + 22, 55, 4, fill, colour)
        text(x + 28, 55, name, "lm")
        x += 50 + font.getlength(name) / _BOX_FINER
    for number, (name, (_, groups)) in enumerate(zip(names, rows, strict=True)):
        column, row = divmod(number, depth)
        zero = column * width + indent
        y = _BOX_TOP + (row + 0.5) * _ROW
        if row % 2 == 0:
            block(column * width + _MARGIN - 4, zero + _AXIS, y, _ROW / 2, "#f3f3f3")
        text(zero - 10, y, name, "rm")
        for tick in np.linspace(0, 1, 6).tolist():
            x = zero + tick * _AXIS
            block(x, x, y, _ROW / 2, "#bbb")
            if row == 0:
                text(x, y - _ROW + 2, f"{tick:g}", "mm")
            if row == depth - 1 or number == len(rows) - 1:
                text(x, y + _ROW, f"{tick:g}", "mm")
        for values, level, (colour, fill) in zip(groups, (y - 5, y + 5), _COLOURS, strict=True):
            least, lower, median, upper, greatest = zero + _AXIS * np.percentile(values, (0, 25, 50, 75, 100))
            block(least, greatest, level, 0.25, colour)
            block(lower, upper, level, 3.5, fill, colour)
            block(median - 1, median + 1, level, 4, colour)
    image.reduce(_BOX_FINER).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _drawable(name: str) -> str:
    """On one line, and without accents, which pillow's font lacks. A long name keeps both its ends."""
    name = " ".join("".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)).split())
    half = _BOX_LONGEST_NAME // 2 - 1
    return name if len(name) <= _BOX_LONGEST_NAME else f"{name[:half]}...{name[-half:]}"


def curve_plot(figures: dict[str, Any]) -> bytes:
    """From `attgan.heart.curves.measure`, with at least one structure. Of many, those with a role come first."""
    times = np.array(figures["times"])
    unit = figures["time_unit"]
    strain = figures["strain"]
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


def reliability_plot(figures: dict[str, Any]) -> bytes:
    """From `attgan.cohort.summarise`, with a step at each case. Of many structures, only the mean and the weakest."""
    cases, (*names, overall) = figures["cases"], figures["structures"]
    title = f"Reliability R(d): the share of {len(cases)} {'case' if len(cases) == 1 else 'cases'} with a Dice above d"
    if len(names) >= len(COLOURS):
        title += f" (the weakest {len(COLOURS) - 1} of {len(names)} structures)"
        names = sorted(names, key=lambda name: figures["structures"][name]["mean"])[: len(COLOURS) - 1]
    dice = {name: sorted(row[name] for row in cases.values() if name in row) for name in [*names, overall]}
    start = max(np.floor(10 * min(values[0] for values in dice.values()) - 0.5) / 10, 0)
    lines = [
        (name, np.r_[min(start, 0.7), np.repeat(values, 2), 1], np.linspace(1, 0, len(values) + 1).repeat(2))
        for name, values in dice.items()
    ]
    return draw_charts([Chart(title, "Dice d", lines)])
