"""The demo's picture: the middle slice before and after, the deformation grid and the Jacobian."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from attgan.job import Inputs, Result

_SIDE, _CAPTION, _GAP = 340, 30, 6
_LABEL_COLOURS = np.array([[0, 0, 0], [230, 160, 60], [235, 235, 215], [70, 150, 240], [90, 200, 120]])
_RAMP = np.array([[40, 90, 220], [245, 245, 245], [215, 45, 35]])


def draw_picture(inputs: Inputs, result: Result) -> bytes:
    """A PNG of a phantom's result. Its images share one grid, with axial slices along the first axis."""
    assert result.labels is not None
    middle = inputs.fixed.grid.shape[0] // 2
    fixed, moving, warped = (
        volume.array[middle] * (255 / inputs.fixed.array.max())
        for volume in (inputs.fixed, inputs.moving, result.warped)
    )
    size = np.log2(result.jacobian.array[middle].clip(0.5, 2))
    heat = np.stack([np.interp(size, (-1, 0, 1), channel) for channel in _RAMP.T], -1)
    tiles = {
        "Fixed": _tile(fixed),
        "Moving": _tile(moving),
        "Before: fixed green, moving magenta": _tile(np.stack([moving, fixed, moving], -1)),
        "After: grey where they agree": _tile(np.stack([warped, fixed, warped], -1)),
        "Warped": _tile(warped),
        "Warped labels": _tile(_LABEL_COLOURS[result.labels.array[middle]], Image.Resampling.NEAREST),
        "The fixed grid, as it lands on the moving": _draw_grid(_tile(moving * 0.7), inputs, result, middle),
        "Jacobian: red is larger in the moving": _draw_legend(_tile(heat * (fixed > 10)[..., None])),
    }
    sheet = Image.new("RGB", (4 * (_SIDE + _GAP) - _GAP, 2 * (_SIDE + _CAPTION)), (30, 30, 30))
    for number, (caption, tile) in enumerate(tiles.items()):
        left, top = number % 4 * (_SIDE + _GAP), number // 4 * (_SIDE + _CAPTION)
        sheet.paste(tile, (left, top + _CAPTION))
        ImageDraw.Draw(sheet).text((left + 6, top + 6), caption, "white", ImageFont.load_default(16))
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _tile(pixels: np.ndarray, resample: Image.Resampling = Image.Resampling.BILINEAR) -> Image.Image:
    return Image.fromarray(pixels[::-1].clip(0, 255).astype(np.uint8)).convert("RGB").resize((_SIDE, _SIDE), resample)


def _draw_grid(tile: Image.Image, inputs: Inputs, result: Result, middle: int) -> Image.Image:
    grid = inputs.fixed.grid
    landed = (grid.index_of(result.transform.forward(grid.points()[middle]))[..., 1:] + 0.5) / grid.shape[1:]
    pixels = np.stack([landed[..., 1], 1 - landed[..., 0]], -1) * 2 * _SIDE
    large = tile.resize((2 * _SIDE, 2 * _SIDE))  # drawn at twice the size, for smooth lines
    for line in (*pixels[::4], *pixels.swapaxes(0, 1)[::4]):
        ImageDraw.Draw(large).line(line.ravel().tolist(), (255, 220, 60), 2)
    return large.reduce(2)


def _draw_legend(tile: Image.Image) -> Image.Image:
    tile.paste(
        Image.fromarray(_RAMP[None].astype(np.uint8)).resize((180, 8), Image.Resampling.BILINEAR, (0.5, 0, 2.5, 1)),
        (80, _SIDE - 26),
    )
    for left, text in ((80, "0.5"), (170, "1"), (260, "2")):
        ImageDraw.Draw(tile).text((left, _SIDE - 15), text, "white", ImageFont.load_default(13), "mt")
    return tile
