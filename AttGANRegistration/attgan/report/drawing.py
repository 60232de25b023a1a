"""Turns sampled slices into pictures. Colours are arrays of red, green and blue in 0..1."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from attgan.inspection.figures import SearchFigures
from attgan.report.planes import Plane

JACOBIAN_LIMIT = 4.0  # the colours run from 1 / JACOBIAN_LIMIT to JACOBIAN_LIMIT
JACOBIAN_RAMP = ((0.0, 0.75, 1.0), (0.0, 0.3, 1.0), (0.1, 0.1, 0.1), (1.0, 0.1, 0.05), (1.0, 0.65, 0.0))
FOLD_COLOUR = (1.0, 0.0, 1.0)
ERROR_RAMP = ((1.0, 1.0, 0.3), (1.0, 0.6, 0.0), (1.0, 0.0, 0.0))
UNTOLD_COLOUR = (0.25, 0.4, 0.65)
YELLOW = (255, 220, 60)
CYAN = (70, 210, 255)
_MARGIN, _CAPTION, _GAP = 16, 18, 14


def grey(values: np.ndarray) -> np.ndarray:
    return np.repeat(np.nan_to_num(values)[..., None], 3, -1)


def overlay(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """Fixed in green and moving in magenta, which add up to grey where they agree."""
    return np.nan_to_num(np.stack([moving, fixed, moving], -1))


def heat(jacobian: np.ndarray) -> np.ndarray:
    """On a log scale: red where the moving image is larger, and blue where the fixed one is."""
    position = np.log(np.clip(jacobian, 1 / JACOBIAN_LIMIT, None)) / np.log(JACOBIAN_LIMIT)
    stops = np.linspace(-1, 1, len(JACOBIAN_RAMP))
    return np.nan_to_num(np.stack([np.interp(position, stops, part) for part in np.transpose(JACOBIAN_RAMP)], -1))


def error_limit(figures: SearchFigures) -> float:
    """Where the colours of the likely error end, in mm. It follows the anatomy's size, so a good result stays pale."""
    return float(f"{min(figures['anatomy_width_mm'] / 15, max(10, 2 * figures['search_voxel_mm'])):.1g}")


def error_colours(error: np.ndarray, limit: float, backdrop: np.ndarray) -> np.ndarray:
    """Over a grey image: clear where the likely error is small, yellow to red up to `limit`, and blue if untold."""
    position = (error / limit).clip(0, 1)
    stops = np.linspace(0, 1, len(ERROR_RAMP))
    colours = np.stack([np.interp(position, stops, part) for part in np.transpose(ERROR_RAMP)], -1)
    colours[error < 0] = UNTOLD_COLOUR
    opacity = np.where(error < 0, 0.5, np.minimum(2 * position, 0.75))[..., None]
    return opacity * colours + (1 - opacity) * grey(backdrop)


def outline(labels: np.ndarray) -> np.ndarray:
    """The pixels whose neighbour above or to the left has another label."""
    return (np.diff(labels, axis=0, prepend=labels[:1]) != 0) | (np.diff(labels, axis=1, prepend=labels[:, :1]) != 0)


def as_image(colours: np.ndarray) -> Image.Image:
    return Image.fromarray(np.rint(255 * colours.clip(0, 1)).astype(np.uint8))


def with_lines(image: Image.Image, lines: Iterable[np.ndarray], colour: tuple[int, int, int] = YELLOW) -> Image.Image:
    """Each line is a row of (column, row) positions."""
    ink = Image.new("L", (3 * image.width, 3 * image.height))  # drawn larger, for smooth lines
    pen = ImageDraw.Draw(ink)
    for line in lines:
        pen.line((3 * line.clip(-1e4, 1e4) + 1.5).ravel().tolist(), 255, 3)
    return Image.composite(Image.new("RGB", image.size, colour), image, ink.reduce(3))


def strip(planes: list[Plane], tiles: list[Image.Image]) -> Image.Image:
    """The slices side by side, each with its name above and its directions around it."""
    widths = [max(tile.width, 90) + 2 * _MARGIN + _GAP for tile in tiles]
    height = max(tile.height for tile in tiles)
    sheet = Image.new("RGB", (sum(widths), height + 2 * _MARGIN + _CAPTION))
    font = ImageFont.load_default(12)
    pen = ImageDraw.Draw(sheet)
    y = _CAPTION + _MARGIN + height // 2
    for plane, tile, width, end in zip(planes, tiles, widths, np.cumsum(widths).tolist(), strict=True):
        x = end - width // 2
        across = (tile.width + _MARGIN) // 2
        down = (tile.height + _MARGIN) // 2
        sheet.paste(tile, (x - tile.width // 2, y - tile.height // 2))
        pen.text((x, _CAPTION // 2 + 1), plane.name, "silver", font, "mm")
        places = ((x - across, y), (x + across, y), (x, y - down), (x, y + down))
        for letter, place in zip(plane.letters, places, strict=True):
            pen.text(place, letter, "white", font, "mm")
    return sheet
