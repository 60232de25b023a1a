"""Sheared grids, as a tilted gantry gives. Slicer and ITK drop the shear of a NIfTI, so that gets a rectangular one."""

from __future__ import annotations

from itertools import product
from pathlib import Path

import numpy as np

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.images.resample import warp_volume
from attgan.io.input_file import suffix_among

HARMLESS_VOXELS = 0.1  # across the image
_ROUNDING_COSINE = 1e-4  # Up to here ITK takes two axes for perpendicular.


def shear_cosine(axes: np.ndarray) -> float:
    """Of the angle between the two columns that are furthest from a right one."""
    directions = axes / np.linalg.norm(axes, axis=0)
    return float(np.abs(directions.T @ directions - np.eye(3)).max())


def is_sheared(axes: np.ndarray) -> bool:
    """Whether these columns stray from right angles by more than rounding explains."""
    return shear_cosine(axes) > _ROUNDING_COSINE


def shear_notices(grid: Grid) -> tuple[str, ...]:
    cosine = shear_cosine(grid.axes)
    if not is_sheared(grid.axes) or cosine * max(grid.shape) <= HARMLESS_VOXELS:
        return ()
    return (
        f"is sheared by {np.degrees(np.arcsin(cosine)):.2g} degrees, as from a tilted gantry. Its voxels keep their "
        "true places; a NIfTI result on its grid is resampled onto a rectangular one.",
    )


def loses_shear(grid: Grid, path: Path) -> bool:
    return bool(suffix_among(path, (".nii", ".nii.gz"))) and is_sheared(grid.axes)


def grid_for_file(grid: Grid, path: Path) -> Grid:
    """Itself, if the format can hold it. Or else the same planes, stacked squarely and widened to cover it."""
    if not loses_shear(grid, path):
        return grid
    directions, lengths = np.linalg.qr(grid.ijk_to_ras[:3, :3])
    matrix = grid.ijk_to_ras
    matrix[:3, :3] = directions * np.diag(lengths)
    lattice = Grid.from_ijk(grid.shape, matrix)
    corners = np.array(list(product(*((0, size - 1) for size in grid.shape))))
    reached = transform_points(grid.index_to_index(lattice), corners)
    start = np.floor(reached.min(0) + HARMLESS_VOXELS)
    last = np.ceil(reached.max(0) - HARMLESS_VOXELS)
    return lattice.part(start.astype(int), last.astype(int) + 1)


def volume_for_file(volume: Volume, path: Path, interpolation: str, fill: float | None) -> Volume:
    grid = grid_for_file(volume.grid, path)
    return volume if grid is volume.grid else warp_volume(volume, grid, Mapping(np.eye(4)), interpolation, fill)
