"""Line charts as PNG."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import cycle

import numpy as np
from PIL import Image, ImageDraw, ImageFont

COLOURS = ("#1459b8", "#d9531e", "#1a9471", "#a347ba", "#c99700", "#4fb0e0", "#8a5a3c", "#e070a0")
_WIDTH, _HEIGHT, _LEFT, _RIGHT, _TOP, _BOTTOM = 940, 360, 64, 690, 44, 304
_FINER = 2  # drawn larger, for smooth lines
_LONGEST_NAME = 28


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
    pen, font = ImageDraw.Draw(image), ImageFont.load_default(_FINER * 14)

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((_FINER * x, _FINER * y), words, "#222", font, anchor)

    def line(x: Sequence[float] | np.ndarray, y: Sequence[float] | np.ndarray, colour: str, width: int) -> None:
        pen.line((_FINER * np.column_stack([x, y])).ravel().tolist(), colour, width, "curve")

    xs, ys = (np.concatenate([one[axis] for one in chart.lines]) for axis in (1, 2))
    x_range, y_ticks = (xs.min(), xs.max()), _ticks(min(ys.min(), 0), max(ys.max(), 0))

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
