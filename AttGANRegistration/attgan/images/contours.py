"""Planar contours as voxels, and back. A voxel belongs to a structure if its centre lies inside the contours."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce

import numpy as np

FLAT_MM = 0.1  # Some planning systems round positions to this.
_THICKEST_MM = 10.5  # of any slice that is contoured
_WIDER = 1.5


def filled(polygons: Sequence[np.ndarray], shape: tuple[int, ...]) -> np.ndarray:
    """The pixels within an odd number of closed polygons of (row, column), so that one inside another is a hole."""
    start = np.concatenate(polygons)
    stop = np.concatenate([np.roll(polygon, -1, 0) for polygon in polygons])
    first, last = np.ceil(np.sort([start[:, 0], stop[:, 0]], 0)).clip(0, shape[0]).astype(int)
    # Each edge crosses the rows from its first up to its last, and turns over all that lies right of the crossing.
    counts = last - first
    edges = np.repeat(np.arange(len(start)), counts)
    rows = np.arange(len(edges)) - np.repeat(np.cumsum(counts) - counts - first, counts)
    run = (stop - start)[edges]
    columns = start[edges, 1] + (rows - start[edges, 0]) * run[:, 1] / run[:, 0]
    crossings = np.zeros((shape[0], shape[1] + 1), np.uint8)
    np.add.at(crossings, (rows, np.ceil(columns).clip(0, shape[1]).astype(int)), 1)
    return np.cumsum(crossings[:, :-1], 1, np.uint8) % 2 == 1


def traced(mask: np.ndarray) -> list[np.ndarray]:
    """The polygons, half way between the pixels, that `filled` turns into this very mask."""
    from contourpy import contour_generator

    generator = contour_generator(z=np.pad(mask, 1).astype(float), fill_type="OuterOffset")
    polygons = []
    for points, offsets in zip(*generator.filled(0.5, 2), strict=True):
        halves = np.rint(2 * np.asarray(points)[:, ::-1] - 2) / 2  # exactly, so that rows can be compared
        polygon, *holes = np.split(halves, np.asarray(offsets)[1:-1])
        halved = np.insert(polygon, np.arange(1, len(polygon)), (polygon[:-1] + polygon[1:]) / 2, 0)
        joined = reduce(_with_keyhole, holes, halved)
        heading = np.sign(np.diff(joined, axis=0))
        polygons.append(joined[:-1][(heading != np.roll(heading, 1, 0)).any(1)])  # the corners alone
    return polygons


def _with_keyhole(polygon: np.ndarray, hole: np.ndarray) -> np.ndarray:
    """Joined by a cut without width, as DICOM asks: some programs fill a contour that lies within another.

    Both end with their first point. The cut runs between two rows of pixels, so that it touches none, and the
    polygon needs a point wherever it passes there.
    """
    top = hole[:, 0].argmin()
    level = np.flatnonzero(polygon[:, 0] == hole[top, 0])
    door = level[np.abs(polygon[level, 1] - hole[top, 1]).argmin()]
    return np.concatenate([polygon[: door + 1], hole[top:-1], hole[: top + 1], polygon[door:]])


def distinct_planes(heights: Sequence[float] | np.ndarray) -> np.ndarray:
    """Rising, and each once."""
    ordered = np.sort(heights)
    return ordered[np.diff(ordered, prepend=-np.inf) > FLAT_MM]


def least_gap(planes: np.ndarray) -> float:
    """Between at least two planes, such that whole steps lead from the first to the last."""
    gaps = np.diff(planes)
    return float(np.ptp(planes) / np.rint(np.ptp(planes) / gaps[gaps < gaps.min() + 2 * FLAT_MM].mean()))


def slices_of_planes(planes: np.ndarray, gap: float) -> list[slice]:
    """The slices, `gap` mm apart from height 0, for which what is drawn in each of the planes holds.

    That is half way to the next plane, since a scan's slices may be unevenly spaced. But a space that is wider than
    those on both its sides holds slices on which nothing was drawn.
    """
    spaces = np.diff(planes)
    around = np.pad(spaces, 1, constant_values=gap)
    beside = np.maximum(around[:-2], around[2:])
    is_void = (spaces > _WIDER * beside) | (spaces > max(_THICKEST_MM, _WIDER * gap))
    halves = np.pad(np.where(is_void, gap, spaces), 1, constant_values=gap) / 2
    # Rounded, so that a slice half way between two planes goes to exactly one.
    ends = np.ceil((np.array([planes - halves[:-1], planes + halves[1:]]) / gap).round(2))
    return list(map(slice, *ends.clip(0).astype(int).tolist()))
