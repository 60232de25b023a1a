"""Planar contours as voxels, and back. A voxel belongs to a structure if its centre lies inside the contours."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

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

    lines = contour_generator(z=np.pad(mask, 1).astype(float), line_type="Separate").lines(0.5)
    return [np.asarray(line)[:-1, ::-1] - 1 for line in lines]


def reaches(heights: np.ndarray, thickness: float) -> np.ndarray:
    """How far below and above each of the rising heights, in mm, its contours hold. Shaped [2, count].

    That is half way to the next plane, since slices may be unevenly spaced. But a gap that is wider than those on
    both its sides holds slices without any contour, and there a plane has the usual `thickness`.
    """
    gaps = np.diff(heights)
    around = np.pad(gaps, 1, constant_values=thickness)
    beside = np.maximum(around[:-2], around[2:])
    is_void = (gaps > _WIDER * beside) | (gaps > max(_THICKEST_MM, _WIDER * thickness))
    halves = np.pad(np.where(is_void, thickness, gaps), 1, constant_values=thickness) / 2
    return np.array([halves[:-1], halves[1:]])
