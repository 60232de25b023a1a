"""The evenly spread voxels on which statistics are taken, and which of them show anatomy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.holes import without_holes
from attgan.images.intensity import intensity_range
from attgan.images.resample import read_at
from attgan.inspection.subject import Subject
from attgan.transforms.structure_flags import View

BACKGROUND_LEVEL = 0.1  # of an image's range
_MOST_VOXELS = 250_000


@dataclass(frozen=True, eq=False)
class Sample:
    """Every array lies on `grid`. An image is scaled to 0..1, NaN where unknown, and None if absent or blank."""

    grid: Grid
    picks: tuple[slice, ...]  # its voxels among those of the subject's grid
    points: np.ndarray
    landed: np.ndarray
    fixed: np.ndarray | None
    before: np.ndarray | None
    after: np.ndarray | None
    anatomy: np.ndarray  # never empty: without an image that shows any, it is everything
    masked: np.ndarray  # NaN in either image
    from_image: bool  # whether an image told anatomy from background

    def near_anatomy(self, points: np.ndarray) -> np.ndarray:
        """Which fixed points may lie in anatomy. What a mask hides may."""
        if not self.from_image:
            return np.ones(len(points), bool)
        near = ndimage.maximum_filter(np.pad(self.anatomy | self.masked, 1), 3)
        return read_at(near, self.grid.index_of(points).T + 1, 0, False)


def take_sample(subject: Subject, grid: Grid, most_voxels: int = 0) -> Sample:
    picks, coarse = thinned(grid, most_voxels)
    points = coarse.points()
    landed = _landed(subject.forward, grid, picks, points)
    masked = np.zeros(coarse.shape, bool)
    fixed = before = after = None
    padding = in_padding(subject.fixed, subject.views[0], points)
    if subject.fixed and (limits := display_range(subject.fixed)):
        fixed = scaled(subject.fixed.array[picks], limits)
        masked |= np.isnan(fixed)
        fixed[padding] = np.nan
    if subject.moving and (limits := display_range(subject.moving)):
        before, after = (
            np.where(in_moving_view(subject, places), scaled(values_at(subject.moving, places), limits), np.nan)
            for places in (transform_points(subject.before, points), landed)
        )
        masked |= np.isnan(after) & in_moving_view(subject, landed) & ~padding
    shown = after if fixed is None else fixed
    anatomy = np.zeros_like(masked) if shown is None else _filled(shown > BACKGROUND_LEVEL) & ~masked & ~padding
    found = bool(anatomy.any())
    return Sample(coarse, picks, points, landed, fixed, before, after, anatomy | (not found), masked, found)


def in_moving_view(subject: Subject, points: np.ndarray) -> np.ndarray:
    """Which moving points lie in that image, if there is one, and not in its padding. What a mask hides does."""
    if subject.moving is None:
        return np.ones(points.shape[:-1], bool)
    return subject.moving.grid.contains(points) & ~in_padding(subject.moving, subject.views[1], points)


def in_padding(image: Volume | None, view: View | None, points: np.ndarray) -> np.ndarray:
    if image is None or view is None or view.unseen is None:
        return np.zeros(points.shape[:-1], bool)
    return values_at(Volume(view.unseen, view.grid), points, 0, 0) & np.isfinite(values_at(image, points, 0, 0))


def _landed(forward: Mapping, grid: Grid, picks: tuple[slice, ...], points: np.ndarray) -> np.ndarray:
    """At its own voxels a field needs no interpolation."""
    if forward.field is None or forward.field.grid is not grid:
        return forward(points)
    moves = np.einsum("ab,b...->a...", grid.axes, forward.field.steps[(slice(None), *picks)].astype(float))
    return transform_points(forward.linear, points + np.moveaxis(moves, 0, -1))


def thinned(grid: Grid, most_voxels: int = 0) -> tuple[tuple[slice, ...], Grid]:
    """Every nth voxel along each axis, about equally far apart in millimetres, and the grid that they form."""
    shape = np.array(grid.shape)
    strides = np.ones(3, int)
    while np.prod(-(-shape // strides)) > (most_voxels or _MOST_VOXELS):
        strides[np.argmin(np.where(strides < shape, strides * grid.spacing, np.inf).round(4))] += 1
    starts = (shape - 1) % strides // 2
    matrix = np.diag([*strides, 1.0])
    matrix[:3, 3] = starts
    picks = tuple(slice(start, None, stride) for start, stride in zip(starts, strides, strict=True))
    return picks, Grid(tuple((-(-shape // strides)).tolist()), grid.index_to_world @ matrix)


def display_range(image: Volume) -> tuple[float, float] | None:
    """Its intensities without outliers or padding. None if it is blank."""
    picks, grid = thinned(image.grid)
    try:
        return intensity_range(Volume(image.array[picks], grid))
    except InputError:
        return None


def scaled(values: np.ndarray, limits: tuple[float, float]) -> np.ndarray:
    values = (values.astype(float) - limits[0]) / (limits[1] - limits[0])
    return np.where(np.isfinite(values), values.clip(0, 1), np.nan)


def values_at(volume: Volume, points: np.ndarray, order: int = 1, fill: float = np.nan) -> np.ndarray:
    array = volume.array.astype(np.float32) if volume.array.dtype == np.float16 else volume.array
    return read_at(array, np.moveaxis(volume.grid.index_of(points), -1, 0), order, fill)


def _filled(mask: np.ndarray) -> np.ndarray:
    """With what it encloses in any slice: lungs and ventricles are dark, and may be open at the ends of a scan."""
    return without_holes(mask, (1, 2)) | without_holes(mask, (0, 2)) | without_holes(mask, (0, 1))
