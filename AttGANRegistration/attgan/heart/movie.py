"""A sequence with its outlines, as a looping GIF."""

from __future__ import annotations

import io
from collections.abc import Mapping, Sequence

import numpy as np
from PIL import Image, ImageColor, ImageDraw, ImageFont
from scipy import ndimage

from attgan.geometry import Grid
from attgan.heart.outlines import Box, Outline, mask_of
from attgan.images.cine import Cine, slice_axis

_TILE, _GAP, _CAPTION = 300, 6, 22
_GREYS = 224
_MARGIN = 0.3  # of the outlines' extent
_LOOP, _SHORTEST_FRAME = 1500, 40  # ms
_MOST_FRAMES = 60


def movie(cine: Cine, outlines: Sequence[Outline], reference: int, colours: Mapping[int, str]) -> bytes:
    """Three slices of a stack, or three planes of a volume. The labels that have `colours` are drawn."""
    marked = np.ones(cine.grid.shape, bool)
    if outlines:
        marked = np.logical_or.reduce([layer.array != 0 for layer in outlines[reference]])
    spans = [np.flatnonzero(marked.any(tuple({0, 1, 2} - {axis}))) for axis in range(3)]
    cuts = _cuts(
        cine.grid, [span if span.size else np.arange(size) for span, size in zip(spans, marked.shape, strict=True)]
    )
    shown = np.concatenate([cine.frames[(slice(None), *box)].ravel() for _, box in cuts])
    darkest, brightest = np.percentile(shown[np.isfinite(shown)] if np.isfinite(shown).any() else 0, (0.5, 99.5))
    font = ImageFont.load_default(13)
    palette = np.linspace(0, 255, _GREYS).astype(int).repeat(3).tolist()
    palette += [part for colour in colours.values() for part in ImageColor.getrgb(colour)]
    sheets = []
    for frame in range(0, len(cine), -(-len(cine) // _MOST_FRAMES)):
        sheet = Image.new("L", (len(cuts) * (_TILE + _GAP) - _GAP, _TILE + _CAPTION))
        pen = ImageDraw.Draw(sheet)
        for place, (axis, box) in enumerate(cuts):
            grey = np.nan_to_num((cine.frames[frame][box] - darkest) / (brightest - darkest or 1)).clip(0, 1)
            tile = np.rint((_GREYS - 1) * _enlarged(grey, axis, cine.grid)).astype(np.uint8)
            for index, label in enumerate(colours if outlines else (), _GREYS):
                inside = _enlarged(mask_of(outlines[frame], label, box), axis, cine.grid) > 0.5
                tile[inside & ~ndimage.binary_erosion(inside, iterations=2, border_value=1)] = index
            middle = place * (_TILE + _GAP) + _TILE // 2
            sheet.paste(Image.fromarray(tile), (middle - tile.shape[1] // 2, _CAPTION + (_TILE - len(tile)) // 2))
            pen.text((middle, _CAPTION // 2), f"Frame {frame}, slice {box[axis].start}", _GREYS - 1, font, "mm")
        sheet.putpalette(palette)
        sheets.append(sheet)
    duration = max(_LOOP // len(sheets), _SHORTEST_FRAME)
    sheets[0].save(file := io.BytesIO(), "GIF", save_all=True, append_images=sheets[1:], duration=duration, loop=0)
    return file.getvalue()


def _cuts(grid: Grid, spans: list[np.ndarray]) -> list[tuple[int, Box]]:
    """Each one's axis, and its box, which is one voxel thick. `spans` are the indices that hold something."""
    across = slice_axis(grid)
    if across is None:
        places = [(axis, span[len(span) // 2]) for axis, span in enumerate(spans)]
    else:
        places = [(across, it) for it in np.unique(spans[across][len(spans[across]) * np.array([1, 3, 5]) // 6])]
    extent = max((np.ptp(span) + 1) * grid.spacing[axis] for axis, span in enumerate(spans) if axis != across)
    reach = (0.5 + _MARGIN) * extent / grid.spacing
    middles = [(span[0] + span[-1]) / 2 for span in spans]
    around = [slice(max(int(at - far), 0), int(at + far) + 2) for at, far in zip(middles, reach, strict=True)]
    return [(axis, (*around[:axis], slice(int(at), int(at) + 1), *around[axis + 1 :])) for axis, at in places]


def _enlarged(values: np.ndarray, axis: int, grid: Grid) -> np.ndarray:
    """As radiologists look at it: the head or else the front is up, and the patient's right or front is left."""
    values = values.squeeze(axis).astype(np.float32)
    steps = np.delete(grid.axes, axis, 1).T
    normal = np.abs(np.cross(*steps)).argmax()
    up, left = ((2, 1), (2, 0), (1, 0))[normal]
    directions = steps / np.linalg.norm(steps, axis=1, keepdims=True)
    if abs(directions[1, up]) > abs(directions[0, up]):
        values, steps = values.T, steps[::-1]
    values = values[:: -1 if steps[0, up] > 0 else 1, :: -1 if steps[1, left] > 0 else 1]
    extent = np.linalg.norm(steps, axis=1) * values.shape
    rows, columns = np.rint(_TILE * extent / extent.max()).astype(int).clip(1).tolist()
    return np.asarray(Image.fromarray(np.ascontiguousarray(values)).resize((columns, rows), Image.Resampling.BILINEAR))
