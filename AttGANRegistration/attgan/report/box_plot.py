"""Box plots of values from 0 to 1, a row to each name, as PNG."""

from __future__ import annotations

import io
import math
import unicodedata
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_COLOURS = (("#d9531e", "#f6c9b6"), ("#1459b8", "#b3cdf0"))  # line and fill
_MOST_ROWS, _ROW, _AXIS, _MARGIN, _TOP, _BOTTOM = 75, 22, 320, 22, 88, 34
_LONGEST_NAME = 52
_FINER = 2  # drawn larger, for smooth lines
_KEY = "Boxes: median and quartiles. Whiskers: least and greatest."


def box_plot(title: str, series: tuple[str, str], rows: Sequence[tuple[str, Sequence[Sequence[float]]]]) -> bytes:
    """Each row is a name and the values of both series. Many rows run on into further columns."""
    font = ImageFont.load_default(_FINER * 13)
    names = [_drawable(name) for name, _ in rows]
    columns = math.ceil(len(rows) / _MOST_ROWS)
    depth, indent = math.ceil(len(rows) / columns), _MARGIN + max(map(font.getlength, names)) / _FINER + 10
    width = indent + _AXIS
    full_width = max(columns * width, _MARGIN + max(map(font.getlength, (title, _KEY))) / _FINER) + _MARGIN
    image = Image.new("RGB", (_FINER * math.ceil(full_width), _FINER * (_TOP + depth * _ROW + _BOTTOM)), "white")
    pen = ImageDraw.Draw(image)

    def text(x: float, y: float, words: str, anchor: str) -> None:
        pen.text((_FINER * x, _FINER * y), words, "#222", font, anchor)

    def block(left: float, right: float, y: float, reach: float, fill: str, edge: str | None = None) -> None:
        pen.rectangle([_FINER * value for value in (left, y - reach, right, y + reach)], fill, edge, _FINER)

    text(_MARGIN, 16, title, "lm")
    text(_MARGIN, 35, _KEY, "lm")
    x = float(_MARGIN)
    for name, (colour, fill) in zip(series, _COLOURS, strict=True):
        block(x, x + 22, 55, 4, fill, colour)
        text(x + 28, 55, name, "lm")
        x += 50 + font.getlength(name) / _FINER
    for number, (name, (_, groups)) in enumerate(zip(names, rows, strict=True)):
        column, row = divmod(number, depth)
        zero, y = column * width + indent, _TOP + (row + 0.5) * _ROW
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
    image.reduce(_FINER).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _drawable(name: str) -> str:
    """On one line, and without accents, which pillow's font lacks. A long name keeps both its ends."""
    name = " ".join("".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)).split())
    half = _LONGEST_NAME // 2 - 1
    return name if len(name) <= _LONGEST_NAME else f"{name[:half]}...{name[-half:]}"
