"""The demo's picture: the middle slice before and after, the deformation grid and the Jacobian."""

from __future__ import annotations

import io

import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps

from attgan.inspection.sample import values_at
from attgan.job import Inputs, Result
from attgan.report.drawing import JACOBIAN_LIMIT, as_image, grey, heat, overlay
from attgan.report.pictures import shading
from attgan.report.planes import box_corners, planes
from attgan.report.warped_grid import grid_tile
from attgan.transforms.sampling import overall_affine

_SIDE, _CAPTION, _GAP, _LINE_GAP = 340, 30, 6, 14
_LABEL_COLOURS = np.random.default_rng(1).uniform(0.25, 1, (256, 3))


def draw_picture(inputs: Inputs, result: Result, credit: str) -> bytes:
    """A PNG."""
    assert result.labels is not None
    grid = inputs.fixed.grid
    forward = result.transform.forward
    shade_moving = shading(inputs.moving)
    axial = planes(grid, grid.centre, box_corners(grid, np.zeros(3), np.array(grid.shape) - 1), _SIDE)[0]
    labels = values_at(result.labels, axial.points, 0, 0)
    fixed, moving, warped = (shading(image)(axial.points) for image in (inputs.fixed, inputs.moving, result.warped))
    jacobian = heat(values_at(result.jacobian, axial.points)) * (fixed > 0.04)[..., None]
    lines = grid_tile(axial, forward, overall_affine(forward), shade_moving, _LINE_GAP)
    tiles = {
        "Fixed": as_image(grey(fixed)),
        "Moving": as_image(grey(moving)),
        "Before: fixed green, moving magenta": as_image(overlay(fixed, moving)),
        "After: grey where they agree": as_image(overlay(fixed, warped)),
        "Warped": as_image(grey(warped)),
        "Warped labels": as_image(_LABEL_COLOURS[labels] * (labels > 0)[..., None]),
        "The fixed grid, as it lands on the moving": lines,
        "Jacobian: red is larger in the moving": _with_legend(as_image(jacobian)),
    }
    sheet = Image.new(
        "RGB", (4 * (_SIDE + _GAP) - _GAP, 2 * (_SIDE + _CAPTION) + _CAPTION * bool(credit)), (30, 30, 30)
    )
    for number, (caption, tile) in enumerate(tiles.items()):
        left = number % 4 * (_SIDE + _GAP)
        top = number // 4 * (_SIDE + _CAPTION)
        sheet.paste(ImageOps.pad(tile, (_SIDE, _SIDE)), (left, top + _CAPTION))
        ImageDraw.Draw(sheet).text((left + 6, top + 6), caption, "white", ImageFont.load_default(16))
    ImageDraw.Draw(sheet).text((6, 2 * (_SIDE + _CAPTION) + 6), credit, "silver", ImageFont.load_default(16))
    sheet.save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def _with_legend(tile: Image.Image) -> Image.Image:
    tile = ImageOps.pad(tile, (_SIDE, _SIDE))
    values = np.geomspace(1 / JACOBIAN_LIMIT, JACOBIAN_LIMIT, 181)
    tile.paste(as_image(heat(np.tile(values, (8, 1)))), (80, _SIDE - 26))
    for step in range(0, len(values), 45):
        ImageDraw.Draw(tile).text(
            (80 + step, _SIDE - 15), f"{values[step]:.2g}", "white", ImageFont.load_default(13), "mt"
        )
    return tile
