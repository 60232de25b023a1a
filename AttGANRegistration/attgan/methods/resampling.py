"""Images and labels brought onto another grid, by the same rules as ITK's and Slicer's resampling."""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from attgan.geometry import Grid, Mapping, Volume
from attgan.images.resample import background, same_grid, slabs
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate

_ANTIALIAS = 0.4
_AT_ONCE, _SLAB_VOXELS = 8_000_000, 2_000_000  # voxels; a larger grid goes in slabs
_IDENTITY = Mapping(np.eye(4))


def reduce_image(image: Tensor, source: Grid, target: Grid, kernels: Kernels) -> Tensor:
    return reduce_stack(image[None], source, target, kernels)[0]


def reduce_stack(stack: Tensor, source: Grid, target: Grid, kernels: Kernels) -> Tensor:
    """The images on a grid of cubic voxels along the same axes, with only the detail that both grids can hold."""
    if target is source:
        return stack

    def blur(stack: Tensor, ratios: np.ndarray) -> Tensor:
        sigmas = _ANTIALIAS * np.sqrt(np.maximum(ratios**2 - 1, 0))
        weights = [taps.gaussian(sigma) for sigma in sigmas]
        return stack if max(map(len, weights)) == 1 else kernels.smooth(stack, weights)

    matrix = target.index_to_index(source)
    resampled = kernels.resample(blur(stack, target.spacing[0] / source.spacing), target.shape, matrix)
    # Interpolation leaves a kink at each thick slice, and two images would snap to where their kinks line up.
    return blur(resampled, 1 / np.linalg.norm(matrix[:3, :3], axis=0))


def resample_image(image: Volume, grid: Grid, kernels: Kernels, mapping: Mapping) -> Volume:
    """Linear interpolation that keeps the type and units. What the image does not cover gets its background."""
    values = image.array.astype(np.float32, order="C")
    kind = image.array.dtype
    fill = background(image.array, image.modality)
    out = np.empty(grid.shape, kind)
    if kind.kind == "f":
        values[~np.isfinite(values)] = fill
    source = to_tensor(values, kernels.device)
    for rows, field, matrix in _slabs(mapping, grid, image.grid, kernels):
        warped = to_array(kernels.warp(source, field, matrix))
        np.putmask(warped, kernels.nearest(image.grid.shape, field, matrix) < 0, fill)
        if kind.kind != "f":
            np.rint(warped, out=warped)
            if kind.itemsize > 2:  # float32 rounds the largest integers up, and they would wrap round
                warped = warped.astype(np.float64).clip(image.array.min(), image.array.max())
        out[rows] = warped
    return Volume(out, grid, image.name, modality=image.modality)


def resample_labels(labels: Volume, grid: Grid, kernels: Kernels, mapping: Mapping = _IDENTITY) -> Volume:
    """Nearest neighbours, so no new value appears. What the labels do not cover is 0."""
    if mapping is _IDENTITY and same_grid(labels.grid, grid):
        return Volume(labels.array, grid, labels.name)
    out = np.empty(grid.shape, labels.array.dtype)
    values = labels.array.ravel()
    for rows, field, matrix in _slabs(mapping, grid, labels.grid, kernels):
        indices = kernels.nearest(labels.grid.shape, field, matrix)
        values.take(indices, out=out[rows], mode="clip")
        np.putmask(out[rows], indices < 0, 0)
    return Volume(out, grid, labels.name)


def jacobian_on(grid: Grid, mapping: Mapping, kernels: Kernels) -> Volume:
    """Of the whole mapping, as its field would give it on this grid."""
    out = np.empty(grid.shape, np.float32)
    size, estimate = float(np.linalg.det(mapping.linear)), Estimate.from_mapping(mapping, kernels)
    if estimate.field is None:
        out[:] = size
    elif estimate.grid is grid:
        out = to_array(kernels.jacobian(estimate.field).mul_(size))
    else:
        for rows, _ in slabs(grid, least_rows=_planes_in_a_slab(grid)):
            first, stop = max(rows.start - 1, 0), min(rows.stop + 1, grid.shape[0])  # differences need one more plane
            part = grid.part(np.array([first, 0, 0]), np.array([stop, *grid.shape[1:]]))
            sizes = kernels.jacobian(estimate.field_on(part, kernels)).mul_(size)
            out[rows] = to_array(sizes[rows.start - first : rows.stop - first])
    return Volume(out, grid, "Jacobian")


def _planes_in_a_slab(grid: Grid) -> int:
    return (_AT_ONCE if math.prod(grid.shape) <= _AT_ONCE else _SLAB_VOXELS) // (grid.shape[1] * grid.shape[2]) + 1


def _slabs(mapping: Mapping, grid: Grid, source: Grid, kernels: Kernels) -> Iterator[tuple[slice, Tensor, np.ndarray]]:
    """Some planes of the grid at a time, with the field on them and the matrix from there to the source."""
    estimate = Estimate.from_mapping(mapping, kernels)
    for rows, part in slabs(grid, least_rows=_planes_in_a_slab(grid)):
        own = estimate.field is not None and estimate.grid is grid
        field = estimate.field_on(grid, kernels)[:, rows] if own else estimate.field_on(part, kernels)
        yield rows, field, part.index_to_index(source, mapping.linear)
