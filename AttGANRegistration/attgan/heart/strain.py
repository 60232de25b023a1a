"""Global circumferential and radial strain: how much longer short lines in the wall are than at end-diastole."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from attgan.heart.distances import signed_distance
from attgan.heart.outlines import box_around
from attgan.heart.tracks import Tracks
from attgan.images.cine import slice_axis

_SECTORS, _OPEN_SECTORS = 24, 1
_DIRECTION_SMOOTHING = 3.0  # mm
_MOST_POINTS = 12_000


class NoStrain(Exception):
    """The message says why there is none."""


def global_strain(wall: np.ndarray, tracks: Tracks, end_diastole: int) -> tuple[dict[str, np.ndarray], list[int]]:
    """Both curves in percent, and the slices that they are of. `wall` is the myocardium at end-diastole."""
    across = slice_axis(tracks.grid)
    if across is None:
        raise NoStrain("the cine is a volume, and strain is measured only in short-axis slices")
    plane = [axis for axis in range(3) if axis != across]
    spacing = tracks.grid.spacing[plane]
    rings = {number: ring for number, mask in enumerate(np.moveaxis(wall, across, 0)) if (ring := _ring(mask, spacing))}
    if not rings:
        raise NoStrain("in no slice is the myocardium a ring round a cavity, as it is in a short-axis view")
    points = np.hstack([np.insert(voxels, across, number, 0) for number, (voxels, _) in rings.items()])
    angles = np.concatenate([angle for _, angle in rings.values()])
    some = slice(None, None, -(-len(angles) // _MOST_POINTS))
    curves = {}
    for name, turn in (("circumferential", np.pi / 2), ("radial", 0)):
        half = np.zeros(points[:, some].shape)
        half[plane] = np.array([np.cos(angles[some] + turn), np.sin(angles[some] + turn)]) / spacing[:, None]
        half *= spacing.min() / 2
        start, end = (tracks.paths(points[:, some] + side * half, end_diastole) for side in (-1, 1))
        lengths = np.linalg.norm(tracks.grid.axes @ (end - start), axis=1).clip(1e-6)
        curves[name] = 100 * ((lengths / lengths[end_diastole]).mean(1) - 1)
    return curves, list(rings)


def _ring(mask: np.ndarray, spacing: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The wall's voxels in one slice, and the angle of its normal at each. None for a disc or a horseshoe."""
    if not mask.any():
        return None
    voxels = np.array(np.nonzero(mask))
    box = box_around(voxels, 2, mask.shape)
    mask = mask[box]
    if not _encircles(mask):
        return None
    # The distance falls off to both sides of the wall, so its slopes are averaged as doubled angles.
    down, right = np.gradient(signed_distance(mask, spacing, None), *spacing)
    doubled = ndimage.gaussian_filter((down + 1j * right) ** 2 * mask, _DIRECTION_SMOOTHING / spacing)
    return voxels, np.angle(doubled[mask]) / 2


def _encircles(mask: np.ndarray) -> bool:
    """Whether it has a hole at its middle or, where a thin wall is torn, lies all round its empty middle."""
    holes = ndimage.binary_fill_holes(mask) & ~mask
    if holes.sum() > 0.05 * mask.sum():
        return True
    rows, columns = np.nonzero(mask)
    directions = np.arctan2(rows - rows.mean(), columns - columns.mean())
    empty = np.count_nonzero(np.histogram(directions, _SECTORS, (-np.pi, np.pi))[0] == 0)
    return not mask[round(rows.mean()), round(columns.mean())] and bool(empty <= _OPEN_SECTORS)
