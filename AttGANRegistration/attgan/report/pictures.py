"""The report's pictures. Only their slices are sampled, so their cost does not grow with the images."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from attgan.geometry import Volume, transform_points
from attgan.inspection.alignment.findings import is_off
from attgan.inspection.figures import Figures, FoldCluster, WorstPlace
from attgan.inspection.sample import BACKGROUND_LEVEL, display_range, scaled, thinned, values_at
from attgan.inspection.subject import Inspection, Subject
from attgan.report import drawing
from attgan.report.planes import Plane, box_corners, planes
from attgan.report.warped_grid import Shading, close_up, grid_tile
from attgan.transforms.sampling import overall_affine

_SIDE, _SQUARE, _LINE_GAP = 300, 30, 12  # pixels
_MOST_PLACES = 3
_FIXED_OUTLINE = (0.1, 1.0, 0.2)
_MOVING_OUTLINE = (1.0, 0.55, 0.0)
_BOTH_OUTLINES = (1.0, 1.0, 1.0)


@dataclass(frozen=True, eq=False)
class Picture:
    key: str
    caption: str
    image: Image.Image


def pictures(subject: Subject, inspection: Inspection) -> Iterator[Picture]:
    """Those that the subject allows."""
    through, framed = _framing(subject, inspection)
    views = planes(inspection.jacobian.grid, through, framed, _SIDE)
    shade_fixed = shading(subject.fixed)
    shade_moving = shading(subject.moving)
    landed = [subject.forward(view.points) for view in views]
    fixed = [shade_fixed(view.points) for view in views]
    after = list(map(shade_moving, landed))

    def picture(key: str, caption: str, colours: Iterator[np.ndarray]) -> Picture:
        return Picture(key, caption, drawing.strip(views, list(map(drawing.as_image, colours))))

    if subject.fixed and subject.moving:
        before = [shade_moving(transform_points(subject.before, view.points)) for view in views]
        yield picture("before", "Before: fixed in green, moving in magenta.", map(drawing.overlay, fixed, before))
        yield picture("after", "After: grey where the images agree.", map(drawing.overlay, fixed, after))
        caption = "After, as a checkerboard of the two images: edges should run on from square to square."
        yield picture("checkerboard", caption, map(_checkerboard, fixed, after))
    if error := inspection.likely_error:
        yield _likely_error(error, inspection.figures, views, fixed)
    backdrop = fixed if subject.fixed else after
    if subject.fixed_structures or subject.moving_structures:
        caption = "Outlines: fixed structures in green, warped moving ones in orange, white where they coincide."
        yield picture("outlines", caption, map(_outlines, itertools.repeat(subject), views, landed, backdrop))
    caption = "Local change of volume (the Jacobian determinant), linear part included."
    yield picture("jacobian", caption, map(_heatmap, itertools.repeat(inspection), views, backdrop))
    if subject.forward.field:
        overall = overall_affine(subject.forward)
        gap = _LINE_GAP * views[0].pixel_mm
        tiles = [grid_tile(view, subject.forward, overall, shade_moving, _LINE_GAP) for view in views]
        caption = f"A {gap:.2g} mm grid on the fixed image, where it lands on the moving one, without the linear part."
        yield Picture("grid", caption, drawing.strip(views, tiles))
    for number, place in list(places_to_show(inspection.figures).items())[1:]:
        near = planes(inspection.jacobian.grid, np.array(place["ras"]), framed, _SIDE)
        colours = [
            drawing.overlay(shade_fixed(view.points), shade_moving(subject.forward(view.points))) for view in near
        ]
        tiles = [_ringed(drawing.as_image(it), view, place) for it, view in zip(colours, near, strict=True)]
        caption = f"Worst place {number}, ringed: probably {place['likely_error_mm']:.3g} mm off. Fixed in green."
        yield Picture(f"place{number}", caption, drawing.strip(near, tiles))
    if clusters := inspection.figures["fold_clusters"]:
        yield _worst_fold(subject, clusters, shade_fixed, shade_moving)


def places_to_show(figures: Figures) -> dict[int, WorstPlace]:
    """Those that are clearly off, by their numbers."""
    places = enumerate(figures["worst_places"][:_MOST_PLACES], 1)
    return {number: place for number, place in places if is_off(place, figures)}


def _likely_error(error: Volume, figures: Figures, views: list[Plane], fixed: list[np.ndarray]) -> Picture:
    tiles = []
    for view, backdrop in zip(views, fixed, strict=True):
        values = values_at(error, view.points, 0, 0)
        tile = drawing.as_image(drawing.error_colours(values, drawing.error_limit(figures), backdrop))
        for place in places_to_show(figures).values():
            tile = _ringed(tile, view, place)
        tiles.append(tile)
    caption = "Likely error: how far a fresh local search would still move each part, where the match gains by it."
    return Picture("likely_error", caption, drawing.strip(views, tiles))


def _ringed(tile: Image.Image, view: Plane, place: WorstPlace) -> Image.Image:
    """Where the slice cuts the place's ball."""
    centre = view.positions(np.array(place["ras"]))
    squared = place["radius_mm"] ** 2 - np.square(view.world(centre) - place["ras"]).sum()
    if squared <= 0:
        return tile
    angles = np.linspace(0, 2 * np.pi, 60)
    ring = centre + np.sqrt(squared) / view.pixel_mm * np.column_stack([np.cos(angles), np.sin(angles)])
    return drawing.with_lines(tile, [ring], drawing.CYAN)


def shading(image: Volume | None) -> Shading:
    if image and (limits := display_range(image)):
        return lambda points: np.nan_to_num(scaled(values_at(image, points), limits))
    return lambda points: np.zeros(points.shape[:-1])


def _framing(subject: Subject, inspection: Inspection) -> tuple[np.ndarray, np.ndarray]:
    """The voxel that the slices go through, and the corners of a box around it and the anatomy."""
    grid = inspection.jacobian.grid
    image = subject.fixed or inspection.warped
    figures = inspection.figures
    last = np.array(grid.shape) - 1
    indices = np.array([(0, 0, 0), last])
    if image and (limits := display_range(image)):
        picks, coarse = thinned(grid)
        bright = np.argwhere(scaled(image.array[picks], limits) > BACKGROUND_LEVEL)
        indices = transform_points(coarse.index_to_index(grid), bright)
    # A little to the left, since the exact midline of a head shows little but the gap between its halves.
    width = np.ptp(indices @ grid.axes[0])
    middle = indices.mean(0) - 0.06 * width * grid.world_to_index[:3, 0]
    if figures["fold_clusters"]:
        middle = grid.index_of(np.array(figures["fold_clusters"][0]["position"]))
    elif places := places_to_show(figures):
        middle = grid.index_of(np.array(places[min(places)]["ras"]))
    middle = np.rint(middle).clip(0, last)
    margin = 0.05 * (last + 1) + 0.5
    low = np.maximum(np.minimum(indices.min(0), middle) - margin, -0.5)
    high = np.minimum(np.maximum(indices.max(0), middle) + margin, last + 0.5)
    return transform_points(grid.index_to_world, middle), box_corners(grid, low, high)


def _checkerboard(fixed: np.ndarray, warped: np.ndarray) -> np.ndarray:
    return drawing.grey(np.where((np.indices(fixed.shape) // _SQUARE).sum(0) % 2, warped, fixed))


def _outlines(subject: Subject, view: Plane, landed: np.ndarray, backdrop: np.ndarray) -> np.ndarray:
    fixed, moving = np.zeros((2, *backdrop.shape), bool)
    for layers, points, edges in (
        (subject.fixed_structures, view.points, fixed),
        (subject.moving_structures, landed, moving),
    ):
        for layer in layers:
            edges |= drawing.outline(np.nan_to_num(values_at(layer.labels, points, 0, 0)))
    colours = drawing.grey(0.55 * backdrop)
    colours[fixed], colours[moving], colours[fixed & moving] = _FIXED_OUTLINE, _MOVING_OUTLINE, _BOTH_OUTLINES
    return colours


def _heatmap(inspection: Inspection, view: Plane, backdrop: np.ndarray) -> np.ndarray:
    colours = drawing.heat(values_at(inspection.jacobian, view.points)) + drawing.grey(0.18 * backdrop)
    if folds := inspection.folds:
        # The slice runs between two layers of cells, and shows the folds of both.
        normal = np.cross(*view.steps) / view.pixel_mm**2 * folds.grid.spacing.min() / 4
        for side in (normal, -normal):
            colours[values_at(folds, view.points + side, 0, 0) > 0] = drawing.FOLD_COLOUR
    return colours


def _worst_fold(subject: Subject, clusters: list[FoldCluster], fixed: Shading, moving: Shading) -> Picture:
    worst = min(clusters, key=lambda cluster: cluster["worst_determinant"])
    if subject.inverse and worst["field"] == "inverse":
        image = close_up(subject.inverse, np.array(worst["moving_position"]), fixed, _SIDE)
    else:
        image = close_up(subject.forward, np.array(worst["position"]), moving, _SIDE)
    caption = (
        f"The worst fold, ringed (cluster {worst['number']}, in the {worst['field']} field), with a line through every "
        "voxel. Lines of one colour cross or double back where it folds."
    )
    return Picture("fold", caption, image)
