"""The mean shape of a group of scans, and their mean image in it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from attgan.geometry import Field, Grid, Mapping, Volume, transform_points
from attgan.images.hounsfield import in_hounsfield_units
from attgan.images.intensity import intensity_range, scale_intensities
from attgan.images.resample import landing_indices, read_at, slabs
from attgan.transforms.invert import invert_points
from attgan.transforms.sampling import sample_mapping

_ANATOMY = 0.1  # of the range of intensities
_MOST_PROBES = 50_000
_COARSER = 2  # The mean of many fields is smooth, so it is inverted at every second voxel.
_CT_RANGE = (-1024.0, 1024.0)
_CEILING = 2  # of the range of intensities, so that one hot voxel does not show


@dataclass(frozen=True, eq=False)
class MeanShape:
    mapping: Mapping  # from the template to the group's mean shape, in its mean position
    displacement_mm: float  # the mean length of that, over the anatomy


def anatomy_points(image: Volume) -> np.ndarray:
    """An even sample of them, in RAS millimetres."""
    voxels = np.argwhere(scale_intensities(image).array > _ANATOMY)
    return transform_points(image.grid.index_to_world, voxels[:: len(voxels) // _MOST_PROBES + 1])


def mean_shape(template: Volume, mappings: Iterable[Mapping]) -> MeanShape:
    """From the mapping onto each scan.

    How a scan lies in the scanner is averaged apart from its shape, since a plain mean of turned copies is too small.
    """
    grid = template.grid
    probes = anatomy_points(template)
    centre = probes.mean(0)
    shape = np.zeros((*grid.shape, 3))
    poses = []
    for mapping in mappings:
        landed = mapping(probes)
        poses.append(_rigid(_nearest_turn((landed - landed.mean(0)).T @ (probes - centre)), centre, landed.mean(0)))
        shape += mapping.between(np.eye(4), np.linalg.inv(poses[-1])).displacement(grid)
    mean = np.mean(poses, 0)
    pose = _rigid(_nearest_turn(mean[:3, :3]), centre, transform_points(mean, centre))
    mapping = Mapping(pose, Field.from_millimetres(shape / len(poses), grid))
    return MeanShape(mapping, float(np.linalg.norm(mapping(probes) - probes, axis=1).mean()))


def _nearest_turn(matrix: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(matrix)
    return np.asarray(left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right)


def _rigid(turn: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3] = turn
    matrix[:3, 3] = end - turn @ start
    return matrix


def grid_for_group(template: Grid, shape: Mapping, views: Sequence[Grid]) -> Grid:
    """The template's voxels in the mean position, over what most of the `views` cover. Those lie in its space."""
    matrix = template.index_to_world.copy()
    matrix[:3, 3] += shape(template.centre[None])[0] - template.centre
    lattice = Grid(template.shape, matrix)
    starts = []
    stops = []
    for view in views:
        faces = (np.array(view.shape) - 1 + np.vstack([np.diag(view.shape), -np.diag(view.shape)])) / 2
        reached = lattice.index_of(shape(transform_points(view.index_to_world, faces))) + 0.5
        starts.append(reached.min(0))
        stops.append(reached.max(0))
    is_flat = np.array(template.shape) == 1
    start = np.where(is_flat, 0, np.rint(np.median(starts, 0))).astype(int)
    stop = np.where(is_flat, 1, np.rint(np.median(stops, 0))).astype(int)
    return lattice.part(start, np.maximum(stop, start + 1))


def way_back(shape: Mapping, grid: Grid) -> Mapping:
    """From a grid in the mean shape to the template that the scans were registered to."""
    strides = np.where(np.array(grid.shape) > 1, _COARSER, 1)
    sizes = tuple((-((1 - np.array(grid.shape)) // strides) + 1).tolist())
    undone = np.linalg.inv(shape.linear)
    coarse = Grid(sizes, grid.index_to_world @ np.diag([*strides, 1]))
    return sample_mapping(lambda it: invert_points(shape, it, transform_points(undone, it)), coarse, undone)


def mean_image(scans: Iterable[tuple[Volume, Mapping]], back: Mapping, grid: Grid) -> Volume:
    """Each is resampled once, and counts where it has voxels. MR is scaled to the group's mean range, and CT stays."""
    start = sample_mapping(back, grid, back.linear)
    total = np.zeros(grid.shape)
    counts = np.zeros(grid.shape, np.int32)
    ranges = []
    for scan, mapping in scans:
        is_ct = scan.modality == "CT" or (not scan.modality and in_hounsfield_units(scan.array))
        ranges.append(_CT_RANGE if is_ct else intensity_range(scan))
        scaled = scale_intensities(scan, ranges[-1], _CEILING)
        warped = np.empty(grid.shape, np.float32)
        for rows, _ in slabs(grid):
            points = np.moveaxis(landing_indices(start, grid, rows, np.eye(4)), 0, -1)
            warped[rows] = read_at(scaled.array, np.moveaxis(scan.grid.index_of(mapping(points)), -1, 0), 1, np.nan)
        counts += np.isfinite(warped)
        total += np.nan_to_num(warped)
    low, high = np.mean(ranges, 0)
    return Volume((low + (high - low) * total / np.maximum(counts, 1)).astype(np.float32), grid, "template")
