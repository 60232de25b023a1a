"""A fresh local registration of two images on one grid, by block matching, in numpy and scipy alone.

Each patch is tried at every shift within a radius, from coarse to fine. Patches are compared by the orientation of
their edges, which holds in any contrast, and their shifts are coupled to their neighbours' (Steinbruecker et al. 2009).
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np

from attgan.images.blocks import block_means, block_sums, enlarged, shifted_products, smoothed
from attgan.images.edges import edge_orientations, edge_products
from attgan.system.interpolation import interpolate

# Each level's voxel in those of the finest; then the radius of its search and the side of its cells, in its own voxels.
_LEVELS = ((4, 2, 2), (2, 3, 2), (1, 2, 3))
_WIDER_IN_A_SLICE = 1.5  # a flat patch has fewer voxels, so it matches more by chance
_FEWEST_ACROSS = 10  # voxels of a coarse level
_THICK = 2.6  # voxels; slices that lie farther apart tell nothing of the motion through them
_COUPLINGS = (0.002, 0.002, 0.006)  # agreement lost for each squared voxel between a shift and its neighbours'
_SHARPNESS = 30  # of the softmax that finds a shift between whole voxels
_FAINT = 0.05  # a patch with this much detail counts half


@dataclass(frozen=True, eq=False)
class Matches:
    """Arrays on a grid of cells. A patch is a cell, with its neighbours at half their weight."""

    cell: np.ndarray  # its size, in voxels along each axis
    axes: list[int]  # along which a patch reaches into its neighbours
    shifts: np.ndarray  # mm along each axis, shaped [3, ...]
    before: np.ndarray  # the edges' agreement as the images lie: 0 by chance, and near 1 if they are equal
    after: np.ndarray  # under the shifts
    detail: np.ndarray  # from 0, where either image is flat, to 1


def match_blocks(fixed: np.ndarray, moving: np.ndarray, spacing: np.ndarray) -> Matches:
    """Both are float32, and NaN where they are not known."""
    shifts = np.zeros((3, 1, 1, 1), np.float32)
    cell = np.array(fixed.shape)
    for scale, radius, side in _LEVELS:
        level = Level.of(fixed, spacing, scale, side)
        if scale == 1 or sorted(level.shape)[1] >= _FEWEST_ACROSS:
            start = enlarged(shifts, cell / level.block, level.shape)
            shifts = level.search(_moved(block_means(moving, level.block), start, level.spacing), start, radius)
            cell = level.cell * level.block
    moved = _moved(moving, enlarged(shifts, cell, fixed.shape), spacing)
    # Only what both show is compared, or a shift would gain by bringing more into view.
    moved[np.isnan(moving)] = np.nan
    before, detail = level.agreement(np.where(np.isnan(moved), np.nan, moving))
    after, _ = level.agreement(moved)
    return Matches(cell, level.patch_axes, shifts, before, after, detail)


def searched_axes(shape: tuple[int, ...], spacing: np.ndarray) -> list[int]:
    """All three, or the two within slices that are thick or few."""
    steps = np.where(np.array(shape) > 2, spacing, np.inf)
    ordered = np.argsort(steps, kind="stable").tolist()
    return sorted(ordered if steps.max() < _THICK * steps.min() else ordered[:2])


@dataclass(frozen=True, eq=False)
class Level:
    """The fixed image at one resolution."""

    block: np.ndarray  # the finest level's voxels in one of its own, along each axis
    spacing: np.ndarray
    unit: float  # mm; its voxel, along the axes where the image is fine enough
    axes: list[int]  # those that are searched
    edges: np.ndarray
    cell: np.ndarray
    patch_axes: list[int]

    @classmethod
    def of(cls, fixed: np.ndarray, spacing: np.ndarray, scale: int, side: float) -> Level:
        is_long = np.array(fixed.shape) > 2
        unit = scale * float(spacing[is_long].min())
        block = np.where(is_long, np.maximum(np.rint(unit / spacing), 1), 1).astype(int)
        image = block_means(fixed, block)
        spacing = spacing * block
        axes = searched_axes(image.shape, spacing)
        width = side * unit * (1 if len(axes) == 3 else _WIDER_IN_A_SLICE)
        cell = np.minimum(np.maximum(np.rint(width / spacing), 1).astype(int), image.shape)
        patch_axes = [axis for axis in range(3) if is_long[axis] and cell[axis] * spacing[axis] < 1.6 * width]
        return cls(block, spacing, unit, axes, edge_orientations(image, spacing, axes), cell, patch_axes)

    @property
    def shape(self) -> tuple[int, ...]:
        return self.edges.shape[1:]

    def agreement(self, moving: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Of each patch, and its detail."""
        edges = edge_orientations(moving, self.spacing, self.axes)
        detail = self._detail(edges, self.edges * np.isfinite(moving))
        return self._by_patch(edge_products(self.edges, edges)) / (detail + _FAINT), detail

    def search(self, moving: np.ndarray, start: np.ndarray, radius: int) -> np.ndarray:
        """Each cell's shift in mm, with the `start` that has moved the image already."""
        edges = edge_orientations(moving, self.spacing, self.axes)
        offsets = self._offsets(radius)
        detail = self._detail(edges, self.edges)
        scores = smoothed(shifted_products(self.edges, edges, offsets, self.cell), self.patch_axes)
        scores /= (detail + _FAINT) * int(self.cell.prod())
        scores = np.ascontiguousarray(scores.reshape(len(offsets), -1).T)
        candidates = (offsets * self.spacing / self.unit).astype(np.float32)
        start = np.stack([block_means(part, self.cell) for part in start]) / self.unit
        by_axis = np.ascontiguousarray(candidates.T)
        cells = np.arange(len(scores))
        total = start
        for turn, coupling in enumerate(_COUPLINGS, 1):
            # The score less coupling * |candidate - wanted|^2, without the term that all candidates share.
            merits = np.einsum("ac,as->cs", (total - start).reshape(3, -1), 2 * coupling * by_axis)
            merits += scores
            merits -= coupling * np.square(candidates).sum(1)
            best = merits.argmax(1)
            found = candidates[best]
            if turn == len(_COUPLINGS):
                merits -= merits[cells, best][:, None]
                merits *= _SHARPNESS
                odds = np.exp(merits, out=merits)
                found = np.einsum("cs,as->ca", odds, by_axis) / odds.sum(1, keepdims=True)
            # A patch that is flat, or matches nowhere, follows its neighbours.
            weights = (detail + 1e-3) * (np.maximum(scores[cells, best], 0).reshape(detail.shape) ** 2 + 1e-3)
            total = smoothed((start + found.T.reshape(start.shape)) * weights, self.patch_axes)
            total /= smoothed(weights, self.patch_axes)
        return total * self.unit

    def _offsets(self, radius: int) -> np.ndarray:
        """The whole voxels within a ball, shaped [count, 3]."""
        reach = [round(radius * self.unit / self.spacing[axis]) if axis in self.axes else 0 for axis in range(3)]
        offsets = np.array(list(itertools.product(*(range(-most, most + 1) for most in reach))))
        is_near = np.linalg.norm(offsets * self.spacing, axis=1) <= (radius + 0.6) * self.unit
        return offsets[is_near | (np.count_nonzero(offsets, axis=1) == 1)]

    def _detail(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.sqrt(self._by_patch(edge_products(first, first)) * self._by_patch(edge_products(second, second)))

    def _by_patch(self, values: np.ndarray) -> np.ndarray:
        return smoothed(block_sums(values, self.cell), self.patch_axes) / int(self.cell.prod())


def _moved(image: np.ndarray, shifts: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    indices = np.indices(image.shape, np.float32) + shifts / spacing.astype(np.float32)[:, None, None, None]
    return interpolate(image[None], indices)[0].astype(np.float32)
