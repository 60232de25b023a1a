"""The report's plots and the maps' legends, as inline SVG."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import numpy as np

from attgan.inspection.figures import Histogram
from attgan.report.drawing import FOLD_COLOUR, UNTOLD_COLOUR, error_colours, heat

_WORDS = {
    0.25: "4x larger in fixed",
    0.5: "2x larger in fixed",
    1: "same size",
    2: "2x larger in moving",
    4: "4x larger in moving",
}
_WIDTH = 940
MOST_STRUCTURES = 25

Curve = tuple[str, Sequence[float | None], str]
"""A name, its values and its colour."""


def jacobian_legend() -> str:
    parts = [
        _bar(70 + 10 * step, 4, 10.5, 14, heat(np.array(value)))
        for step, value in enumerate(np.geomspace(min(_WORDS), max(_WORDS), 64))
    ]
    parts += [_text(390 + 160 * np.log2(value), 36, words) for value, words in _WORDS.items()]
    return _svg(44, "Legend", [*parts, _bar(830, 4, 40, 14, np.array(FOLD_COLOUR)), _text(850, 36, "folded")])


def error_legend(limit: float) -> str:
    """Up to `limit` mm."""
    backdrop = np.array(0.3)
    parts = [
        _bar(70 + 10 * step, 4, 10.5, 14, error_colours(np.array(value), limit, backdrop))
        for step, value in enumerate(np.linspace(0, limit, 64))
    ]
    parts += [_text(70 + 640 * share, 36, f"{share * limit:.3g} mm") for share in (0, 0.5)]
    parts.append(_text(710, 36, f"{limit:.3g} mm or more"))
    return _svg(44, "Legend", [*parts, _bar(830, 4, 40, 14, np.array(UNTOLD_COLOUR)), _text(850, 36, "cannot tell")])


def histogram_plot(histogram: Histogram) -> str:
    values = np.array(histogram["jacobian"])
    shares = np.array(histogram["share"])
    pitch = (_WIDTH - 80) / len(values)
    heights = 150 * shares / shares.max()
    parts = [_text(48, 16, f"{shares.max():.0%}", "end"), _text(48, 164, "0", "end"), _line(54, 160, _WIDTH - 20, 160)]
    for step, (value, height, colour) in enumerate(zip(values, heights, heat(values), strict=True)):
        left = 60 + step * pitch
        parts.append(_bar(left, 160 - height, pitch - 2, height, colour))
        if np.log2(value) % 1 == 0:
            parts += [_text(left + pitch / 2, 178, f"{value:g}"), _text(left + pitch / 2, 196, _WORDS.get(value, ""))]
    return _svg(204, "Jacobian histogram", parts)


def dice_plot(structures: Sequence[Mapping[str, Any]]) -> str:
    """Of the structures with the lowest Dice, worst first."""
    rows = sorted(structures, key=lambda row: row["dice"])[:MOST_STRUCTURES]
    bottom = 18 * len(rows) + 8
    parts = []
    for mark in np.linspace(0, 1, 6):
        parts += [
            _line(260 + 660 * mark, 0, 260 + 660 * mark, bottom),
            _text(260 + 660 * mark, bottom + 16, f"{mark:g}"),
        ]
    for step, row in enumerate(rows):
        y = 13 + 18 * step
        before = 260 + 660 * row["dice_before"]
        after = 260 + 660 * row["dice"]
        name = row["name"] if len(row["name"]) <= 34 else row["name"][:33] + "…"
        parts += [_text(248, y + 4, name, "end"), _line(before, y, after, y)]
        parts.append(f'<circle cx="{before:.1f}" cy="{y}" r="4" fill="white" stroke="#666"/>')
        parts.append(f'<circle cx="{after:.1f}" cy="{y}" r="4.5" fill="#1459b8"/>')
    return _svg(bottom + 24, "Dice by structure", parts)


def curves_plot(label: str, x_title: str, xs: Sequence[float], lines: Sequence[Curve]) -> str:
    """The y axis includes 0. A value of None is left out."""
    values = [0, *(value for _, ys, _ in lines for value in ys if value is not None)]
    x_marks = _marks(min(xs), max(xs))
    y_marks = _marks(min(values), max(values))

    def left(x: float) -> float:
        return float(np.interp(x, (min(xs), max(xs)), (60, 700)))

    def top(y: float) -> float:
        return float(np.interp(y, y_marks[[0, -1]], (210, 10)))

    parts = [_text(380, 248, x_title)]
    parts += [_text(left(mark), 228, f"{mark:g}") for mark in x_marks if min(xs) <= mark <= max(xs)]
    for mark in y_marks:
        parts += [_line(60, top(mark), 700, top(mark)), _text(52, top(mark) + 4, f"{mark:g}", "end")]
    for number, (name, ys, colour) in enumerate(lines):
        points = " ".join(f"{left(x):.1f},{top(y):.1f}" for x, y in zip(xs, ys, strict=True) if y is not None)
        for stroke in (points, f"716,{16 + 20 * number} 736,{16 + 20 * number}"):
            parts.append(f'<polyline points="{stroke}" fill="none" stroke="{colour}" stroke-width="2.5"/>')
        parts.append(_text(742, 20 + 20 * number, name if len(name) <= 26 else name[:25] + "…", "start"))
    return _svg(256, label, parts)


def _marks(least: float, greatest: float) -> np.ndarray:
    """Round numbers that enclose these."""
    rough = (greatest - least) / 6 or 1
    power = 10 ** np.floor(np.log10(rough))
    step = power * next(factor for factor in (1, 2, 5, 10) if factor * power >= rough)
    first = np.floor(least / step)
    return step * np.arange(first, max(np.ceil(greatest / step), first + 1) + 1) + 0.0


def _svg(height: int, label: str, parts: list[str]) -> str:
    size = f'viewBox="0 0 {_WIDTH} {height}" width="{_WIDTH}" height="{height}"'
    return f'<svg {size} role="img" aria-label="{label}" font-size="13">{"".join(parts)}</svg>'


def _bar(x: float, y: float, width: float, height: float, colour: np.ndarray) -> str:
    fill = np.rint(255 * colour).astype(np.uint8).tobytes().hex()
    return f'<rect x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}" fill="#{fill}"/>'


def _line(x1: float, y1: float, x2: float, y2: float) -> str:
    return f'<line x1="{x1:.1f}" y1="{y1:.1f}" x2="{x2:.1f}" y2="{y2:.1f}" stroke="#bbb"/>'


def _text(x: float, y: float, words: str, anchor: str = "middle") -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{escape(words)}</text>'
