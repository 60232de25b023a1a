"""The part of its grid that a scanner saw. CT and cone-beam CT see a cylinder, and pad the rest with one value."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from attgan.geometry import Volume

_SAMPLED = (0.35, 0.5, 0.65)  # along the axis; towards its ends a cone-beam view narrows
_ENDS = 0.15  # of the length, where the view's flat or conical ends may cross the slices
_LEAST_RADIUS = 10  # voxels
_LEAST_ARC = 0.25  # of the circle must show. Where air has the padding's value, only cut anatomy traces it
_CENTRAL = 0.35  # of the grid, on either side of its middle
_SECTORS, _TRIALS = 60, 100


class _Circle(NamedTuple):
    centre: np.ndarray
    radius: float


def beyond_view(image: Volume) -> np.ndarray | None:
    """The voxels that pad a cylindrical field of view, or None if the image has none."""
    array = image.array
    if min(array.shape) < 3:
        return None
    values, counts = np.unique(array[tuple(slice(None, None, size - 1) for size in array.shape)], return_counts=True)
    if counts.max() < 4 or not np.isfinite(padding := values[counts.argmax()]):
        return None
    for axis in range(3):
        beyond = _beyond_cylinder(np.moveaxis(array, axis, 0), padding, np.delete(image.grid.spacing, axis))
        if beyond is not None:
            return np.moveaxis(beyond, 0, axis)
    return None


def _beyond_cylinder(array: np.ndarray, padding: float, spacing: np.ndarray) -> np.ndarray | None:
    """For a cylinder along the first axis, or slightly tilted from it."""
    used = np.flatnonzero((array[:, ::8, ::8] != padding).any((1, 2)))
    if len(used) < 3:
        return None
    length = used[-1] - used[0]
    voxel = float(spacing.max())
    sampled = [round(used[0] + share * length) for share in _SAMPLED]
    circles = []
    for row in sampled:
        if (circle := _enclosing_arc(array[row] != padding, spacing)) is None:
            return None
        circles.append(circle)
    radius = max(circle.radius for circle in circles)
    if radius - min(circle.radius for circle in circles) > voxel:
        return None
    middle = array[sampled[1]][array[sampled[1]] != padding]
    if np.mean(middle == np.median(middle)) > 0.7:  # a drawn cylinder, where a scan would have noise
        return None
    content = array != padding
    drift = (circles[-1].centre - circles[0].centre) / max(sampled[-1] - sampled[0], 1)
    beyond = ~content
    reaches = np.zeros(len(content))
    rows, columns = (np.arange(size) * step for size, step in zip(content.shape[1:], spacing, strict=True))
    for row in used:
        centre = circles[1].centre + drift * (row - sampled[1])
        squares = np.square(rows - centre[0])[:, None] + np.square(columns - centre[1])
        reaches[row] = np.sqrt(squares[content[row]].max())
        if reaches[row] >= voxel:
            beyond[row] &= squares > (reaches[row] - voxel) ** 2
    # A ball has round slices too, but few of one size.
    if np.mean(np.abs(reaches[used] - radius) < max(0.01 * radius, 0.75 * voxel)) < 0.55:
        return None
    for stack, marks, first in ((content, beyond, used[0]), (content[::-1], beyond[::-1], len(content) - 1 - used[-1])):
        end = slice(first + round(_ENDS * length))
        marks[end] |= ~np.logical_or.accumulate(stack[end])
    return beyond


def _enclosing_arc(content: np.ndarray, spacing: np.ndarray) -> _Circle | None:
    """The circle that holds all of a slice's content, if a good part of its outline runs along one."""
    points = _outline(content) * spacing
    voxel = float(spacing.max())
    if len(points) < _SECTORS:
        return None
    terms = np.column_stack([2 * points, np.ones(len(points))])
    squares = np.square(points).sum(1)
    picks = np.random.default_rng(0).integers(len(points), size=(_TRIALS, 3))
    centres = np.linalg.solve(terms[picks] + 1e-6 * np.eye(3), squares[picks][..., None])[:, :2]
    distances = np.hypot(points[:, 0] - centres[:, 0], points[:, 1] - centres[:, 1])
    on_rim = distances > distances.max(1, keepdims=True) - 1.5 * voxel
    rim = on_rim[on_rim.sum(1).argmax()]
    centre = np.linalg.lstsq(terms[rim], squares[rim], rcond=None)[0][:2]
    distance = np.linalg.norm(points - centre, axis=1)
    radius = float(distance.max())
    angles = np.arctan2(*(points[distance > radius - 1.5 * voxel] - centre).T)
    arc = len(np.unique(np.floor(angles / (2 * np.pi) * _SECTORS))) / _SECTORS
    # A wide circle far to one side can hug the flank of an oval body.
    central = (np.abs(centre / spacing / content.shape - 0.5) < _CENTRAL).all()
    return _Circle(centre, radius) if central and arc >= _LEAST_ARC and radius >= _LEAST_RADIUS * voxel else None


def _outline(content: np.ndarray) -> np.ndarray:
    """The first and the last voxel of each row and column, unless the grid ends there."""
    found = []
    for axis in (0, 1):
        lines = np.flatnonzero(content.any(axis))
        size = content.shape[axis]
        for ends in (content.argmax(axis)[lines], size - 1 - np.flip(content, axis).argmax(axis)[lines]):
            found.append(np.roll(np.column_stack([ends, lines]), axis, 1)[(ends > 0) & (ends < size - 1)])
    return np.concatenate(found)
