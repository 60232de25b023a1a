"""Float32 arrays cut into blocks along their last three axes, and brought back. Quicker than scipy's filters."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from attgan.geometry import Grid
from attgan.system.interpolation import interpolate_along_axes
from attgan.system.threads import in_parts
from attgan.system.twins import has_a_twin


def block_sums(values: np.ndarray, sizes: Iterable[int]) -> np.ndarray:
    """The last block along an axis may be smaller than the others."""
    for axis, size in enumerate(sizes, -3):
        rows = np.moveaxis(values, axis, 0)
        total = rows[::size].astype(np.float32, copy=size > 1)
        for first in range(1, size):
            more = rows[first::size]
            total[: len(more)] += more
        values = np.moveaxis(total, 0, axis)
    return values


def block_means(values: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Of the voxels that are finite. NaN where under half of a block is."""
    counts = [
        np.minimum(length - np.arange(0, length, size), size) for length, size in zip(values.shape, sizes, strict=True)
    ]
    whole = np.einsum("i,j,k->ijk", *(count.astype(np.float32) for count in counts))
    if values.dtype.kind != "f" or (is_known := np.isfinite(values)).all():
        return block_sums(values, sizes) / whole
    known = block_sums(is_known, sizes)
    means = block_sums(np.where(is_known, values, 0), sizes) / np.maximum(known, 1)
    return np.where(2 * known >= whole, means, np.float32(np.nan))


@has_a_twin
def shifted_products(first: np.ndarray, second: np.ndarray, offsets: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """[offset, *block]: the sums of the products of two stacks, the second read at each offset. Beyond it is 0.

    It takes a layer of blocks at a time, which stays in the cache. The rows of both stacks get the same margins, so
    each shift within a plane is one along its memory.
    """
    reach = np.abs(offsets).max(0)
    depth, (channels, planes, rows, columns) = sizes[0], first.shape
    width = columns + 2 * reach[2]
    fixed = np.pad(first, [(0, 0), (0, 0), (0, 0), (0, 2 * reach[2])]).reshape(channels, planes, -1)
    moving = np.pad(second, [(0, 0), (reach[0],) * 2, (reach[1], reach[1] + 1), (reach[2],) * 2])
    moving = moving.reshape(*moving.shape[:2], -1)
    starts = [(plane, row * width + column) for plane, row, column in (offsets + reach).tolist()]
    products = np.empty((len(offsets), *-(-np.array(first.shape[1:]) // sizes)), np.float32)

    def fill(span: slice) -> None:
        sums = np.empty((len(offsets), rows * width), np.float32)
        for number in range(span.start, span.stop):
            layer = fixed[:, number * depth : (number + 1) * depth]
            _, count, length = layer.shape
            near = moving[:, number * depth :]
            for out, (plane, start) in zip(sums, starts, strict=True):
                np.einsum("cpn,cpn->n", layer, near[:, plane : plane + count, start : start + length], out=out)
            products[:, number] = block_sums(sums.reshape(-1, rows, width)[..., :columns], (1, *sizes[1:]))

    in_parts(fill, products.shape[1], 1 + 100_000 // (depth * rows * width))
    return products


def block_grid(grid: Grid, sizes: np.ndarray) -> Grid:
    """A voxel at the centre of each block."""
    matrix = np.diag([*sizes, 1.0])
    matrix[:3, 3] = (sizes - 1) / 2
    return Grid(tuple((-(-np.array(grid.shape) // sizes)).tolist()), grid.index_to_world @ matrix)


def enlarged(values: np.ndarray, sizes: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """From blocks of these `sizes` back to their voxels, linearly."""
    places = [(np.arange(length) + 0.5) / size - 0.5 for size, length in zip(sizes, shape, strict=True)]
    return interpolate_along_axes(values, places)


def smoothed(values: np.ndarray, axes: Iterable[int], *, zero_beyond: bool = False) -> np.ndarray:
    """By the weights 1, 2, 1 along each of `axes`, which may be repeated."""
    for axis in axes:
        rows = np.moveaxis(values, axis - 3, 0)
        total = 2 * rows
        total[1:] += rows[:-1]
        total[:-1] += rows[1:]
        if not zero_beyond:
            total[0] += rows[0]
            total[-1] += rows[-1]
        total /= 4
        values = np.moveaxis(total, 0, axis - 3)
    return values
