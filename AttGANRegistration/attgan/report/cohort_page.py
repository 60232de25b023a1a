"""One page for a cohort: a thumbnail and a verdict for each subject."""

from __future__ import annotations

import io
from collections.abc import Iterable
from html import escape
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from attgan.geometry import Volume, transform_points
from attgan.inspection.sample import BACKGROUND_LEVEL, display_range, scaled, thinned
from attgan.report import drawing
from attgan.report.page import embedded, plain_page
from attgan.report.pictures import shading
from attgan.report.planes import box_corners, planes

_SIDE = 200  # pixels
_EDGE_SHARE = 0.25  # of the atlas's pixels that may be drawn as edges
_EDGE_COLOUR = (1.0, 0.35, 0.1)
_INTRODUCTION = (
    "<p>The worst come first. Each subject is shown in the atlas's space, with the atlas's edges in orange: they "
    "should follow the subject's. A good verdict is no proof of a good result.</p>"
)


class Entry(NamedTuple):
    heading: str
    level: str  # as a verdict's
    reasons: list[str]
    thumbnail: bytes | None


def thumbnail(atlas: Volume, normalised: Volume) -> bytes:
    """A JPEG. The slices depend on the atlas alone, so every subject has the same."""
    picks, coarse = thinned(atlas.grid)
    bright = np.argwhere(scaled(atlas.array[picks], display_range(atlas) or (0, 1)) > BACKGROUND_LEVEL)
    bright = bright if bright.size else np.array([(0, 0, 0), coarse.shape])
    points = transform_points(coarse.index_to_world, bright)
    beside_the_midline = points.mean(0) - (0.06 * np.ptp(points[:, 0]), 0, 0)
    middle = np.rint(atlas.grid.index_of(beside_the_midline)).clip(0, np.array(atlas.grid.shape) - 1)
    framed = box_corners(coarse, bright.min(0) - 1, bright.max(0) + 1)
    views = planes(atlas.grid, transform_points(atlas.grid.index_to_world, middle), framed, _SIDE)
    shade_atlas = shading(atlas)
    shade_subject = shading(normalised)
    tiles = []
    for view in views:
        colours = drawing.grey(shade_subject(view.points))
        colours[_edges(shade_atlas(view.points))] = _EDGE_COLOUR
        tiles.append(drawing.as_image(colours))
    drawing.strip(views, tiles).save(file := io.BytesIO(), "JPEG", quality=75, subsampling=0)
    return file.getvalue()


def _edges(shades: np.ndarray) -> np.ndarray:
    """Where the strongest slopes are steepest."""
    slope = ndimage.gaussian_gradient_magnitude(shades, 1.5)
    return drawing.outline(ndimage.gaussian_laplace(shades, 1.5) > 0) & (slope > np.quantile(slope, 1 - _EDGE_SHARE))


def cohort_page(entries: Iterable[Entry]) -> str:
    parts = [_INTRODUCTION]
    for entry in entries:
        reasons = "".join(f"<li>{escape(reason)}</li>" for reason in entry.reasons)
        picture = embedded(entry.thumbnail, "jpeg", "Slices of the subject") if entry.thumbnail else ""
        content = f"<h3>{escape(entry.heading)}</h3><ul>{reasons}</ul>{picture}"
        parts.append(f'<figure class="verdict {entry.level}">{content}</figure>')
    return plain_page("Cohort", parts)
