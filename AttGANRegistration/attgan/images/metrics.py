"""How well images, labels, surfaces and points agree. Images are scaled to 0..1, and only `region` counts."""

from __future__ import annotations

from collections.abc import Iterable
from statistics import fmean

import numpy as np
from scipy import ndimage

from attgan.geometry import Grid, Volume
from attgan.images.runs import Runs

_WINDOW = 5
_FAINT = 0.02**2  # a variance too small to be told from noise
_BINS = 16
_NEARBY = 5  # voxels


def dice(shared: int, first: int, second: int) -> float:
    """From the voxel counts of two structures, and of what they share."""
    return 2 * shared / (first + second)


def dice_by_label(true: np.ndarray, found: np.ndarray) -> dict[int, float]:
    """The overlap of each label of `true`, without 0. One that `found` lacks scores 0."""
    shared = _voxel_counts(true * (true == found))
    sizes = _voxel_counts(found)
    return {label: dice(shared.get(label, 0), size, sizes.get(label, 0)) for label, size in _voxel_counts(true).items()}


def mean_dice(scores: Iterable[float]) -> float:
    """Each fixed structure counts alike, whatever its size."""
    return fmean(scores)


def label_volumes(labels: Volume) -> dict[int, float]:
    """In mL, without 0."""
    size = voxel_ml(labels.grid)
    return {label: count * size for label, count in _voxel_counts(labels.array).items()}


def voxel_ml(grid: Grid) -> float:
    return abs(float(np.linalg.det(grid.axes))) / 1000


def _voxel_counts(labels: np.ndarray) -> dict[int, int]:
    runs = Runs.of(labels)
    values, places = np.unique(runs.values, return_inverse=True)
    counts = np.bincount(places, runs.lengths)
    return {int(value): int(count) for value, count in zip(values, counts, strict=True) if value}


def distances(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.linalg.norm(first - second, axis=-1)


def nmse(first: np.ndarray, second: np.ndarray, region: np.ndarray) -> float:
    """The mean squared difference over the first image's range, which is 1."""
    return float(np.mean((first - second)[region] ** 2, dtype=float))


def correlation(first: np.ndarray, second: np.ndarray, region: np.ndarray) -> float:
    """Pearson's coefficient, or 0 if either image is flat."""
    first, second = (image[region] - image[region].mean() for image in (first, second))
    spread = np.sqrt(np.mean(first**2) * np.mean(second**2))
    return float(np.clip(np.mean(first * second) / spread, -1, 1)) if spread > 1e-12 else 0.0


def local_correlation(first: np.ndarray, second: np.ndarray, region: np.ndarray) -> float:
    """Squared correlation in small windows, averaged where either has detail. It heeds neither shading nor contrast."""

    def total(values: np.ndarray) -> np.ndarray:
        return ndimage.uniform_filter(np.where(region, values, 0.0), _WINDOW, mode="constant")[region]

    count = total(np.ones(region.shape))
    a, b, aa, bb, ab = (total(values) / count for values in (first, second, first**2, second**2, first * second))
    aa = np.maximum(aa - a * a, 1e-12)
    bb = np.maximum(bb - b * b, 1e-12)
    ab = ab - a * b
    detail = (aa + bb) / (aa + bb + _FAINT)
    return float(np.average(np.minimum(ab**2 / (aa * bb), 1), weights=detail))


def shared_information(first: np.ndarray, second: np.ndarray, region: np.ndarray) -> float:
    """Mutual information over the mean entropy: 0 for independent images, 1 if each tells all about the other."""
    rows, columns = (np.rint(image[region] * (_BINS - 1)).astype(np.intp) for image in (first, second))
    joint = np.bincount(rows * _BINS + columns, minlength=_BINS**2).reshape(_BINS, _BINS) / rows.size
    apart = _entropy(joint.sum(0)) + _entropy(joint.sum(1))
    return max(2 - 2 * _entropy(joint) / apart, 0.0) if apart > 1e-9 else 0.0


def _entropy(shares: np.ndarray) -> float:
    return float(-np.sum(shares[shares > 0] * np.log(shares[shares > 0])))


def surface(mask: np.ndarray) -> np.ndarray:
    """The voxels that share a face with one outside the mask. A cut by the array's border is no surface."""
    inner = mask.copy()
    for axis in range(mask.ndim):
        kept, along = np.moveaxis(inner, axis, 0), np.moveaxis(mask, axis, 0)
        kept[1:] &= along[:-1]
        kept[:-1] &= along[1:]
    return mask ^ inner


def surface_distances(first: np.ndarray, second: np.ndarray, axes: np.ndarray) -> tuple[float, float, float] | None:
    """HD95, the mean and the greatest distance, on a grid with these `axes`. None if either mask has no surface."""
    skins = [surface(first), surface(second)]
    if not (skins[0].any() and skins[1].any()):
        return None
    reach, shells = _shells(axes, first.shape)
    skins = [np.pad(np.ascontiguousarray(skin), np.column_stack([reach, reach])) for skin in skins]
    gaps = [_gaps(start, target, shells, axes) for start, target in (skins, skins[::-1])]
    both = np.concatenate(gaps)
    return float(max(np.percentile(gap, 95) for gap in gaps)), float(both.mean()), float(both.max())


def _shells(axes: np.ndarray, shape: tuple[int, ...]) -> tuple[np.ndarray, dict[float, np.ndarray]]:
    """How many voxels a small ball reaches along each axis, and its offsets by their length in mm, shortest first."""
    radius = _NEARBY * np.linalg.norm(axes, axis=0).min()
    reach = np.minimum(radius * np.linalg.norm(np.linalg.inv(axes), axis=1) + 1e-6, np.array(shape) - 1).astype(int)
    offsets = np.argwhere(np.ones(2 * reach + 1)) - reach
    lengths = np.linalg.norm(offsets @ axes.T, axis=1)
    return reach, {length: offsets[lengths == length] for length in np.unique(lengths[lengths <= radius])}


def _gaps(start: np.ndarray, target: np.ndarray, shells: dict[float, np.ndarray], axes: np.ndarray) -> np.ndarray:
    """From each voxel of one mask to the nearest of the other, in mm and in no order. Both have room for the shells.

    Most have one close by, where looking at ever farther neighbours is quicker than a tree.
    """
    left = np.flatnonzero(start)
    gaps = []
    for length, offsets in shells.items():
        is_met = target.take(left + (offsets @ target.strides)[:, None]).any(0)
        gaps.append(np.full(np.count_nonzero(is_met), length))
        if not (left := left[~is_met]).size:
            return np.concatenate(gaps)
    from scipy.spatial import KDTree  # slow to load, and seldom needed

    def places(voxels: np.ndarray) -> np.ndarray:
        return np.einsum("ab,bn->na", axes, np.array(np.unravel_index(voxels, target.shape), float), order="C")

    tree = KDTree(places(np.flatnonzero(target)), leafsize=64, balanced_tree=False, compact_nodes=False)
    return np.concatenate([*gaps, tree.query(places(left))[0]])
