"""The twins of functions in numpy. Their callers have threads of their own, so each runs in the one that calls it."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy import ndarray

from attgan.errors import NumbaFailure
from attgan.images import blocks
from attgan.kernels.fused import determinants
from attgan.kernels.fused.access import keep, kept
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, lanes, whole_lanes
from attgan.kernels.fused.recycling import aligned
from attgan.kernels.fused.slabs import alone
from attgan.system import interpolation
from attgan.system.interpolation import Layout
from attgan.system.twins import use_twins
from attgan.transforms import jacobian

_FLAT = 1e-5


def values_in_cells(voxels: ndarray, layout: Layout, places: ndarray, images: int) -> ndarray:
    if voxels.dtype != np.float32:  # a loop would be compiled for each type
        return NotImplemented
    out = np.empty((images, places.shape[1]))
    _interpolate(voxels, *layout, np.array(places, float, order="C"), out)
    return out


@inlined
def _cell_and_share(place: float, size: int, stride: int) -> tuple[int, float]:
    """How far on in memory the cell lies, and how far into the cell the place does. A NaN stays in the share."""
    place = 0.0 if place < 0 else size - 1.0 if place > size - 1 else place
    corner = min(int(place), max(size - 2, 0)) if place > 0 else 0
    return corner * stride, place - corner


@inlined
def _between(voxels: ndarray, first: int, stride: int, share: float) -> float:
    """Unsigned positions spare Numba's test for a negative index."""
    near = np.float64(voxels[np.uint64(first + max(-stride, 0))])
    return near + (voxels[np.uint64(first + max(stride, 0))] - near) * share


@compiled
def _interpolate(
    voxels: ndarray,
    lowest: int,
    between: int,
    strides: tuple[int, ...],
    sizes: tuple[int, ...],
    places: ndarray,
    out: ndarray,
) -> None:
    a, b, c = strides
    near, far, left, right = max(-a, 0), max(a, 0), max(-b, 0), max(b, 0)
    for point in range(out.shape[1]):
        i, s = _cell_and_share(places[0, point], sizes[0], a)
        j, t = _cell_and_share(places[1, point], sizes[1], b)
        k, u = _cell_and_share(places[2, point], sizes[2], c)
        for image in range(len(out)):
            first = lowest + image * between + i + j + k
            p, q = _between(voxels, first + near + left, c, u), _between(voxels, first + near + right, c, u)
            r, v = _between(voxels, first + far + left, c, u), _between(voxels, first + far + right, c, u)
            p, r = p + (q - p) * t, r + (v - r) * t
            out[image, point] = p + (r - p) * s


def shifted_products(first: ndarray, second: ndarray, offsets: ndarray, sizes: ndarray) -> ndarray:
    counts, reach = -(-np.array(first.shape[1:]) // sizes), np.abs(offsets).max(0)
    columns = whole_lanes(counts[2] * sizes[2])
    fixed, moving = _framed(first, 0 * reach, columns), _framed(second, reach, columns)
    out = np.empty((len(offsets), *counts), np.float32)
    given = (fixed, moving, (len(first), *first.shape[1:3]), offsets + reach, tuple(sizes.tolist()), out)
    _sum_products(*given, aligned(1, 1, 1, columns))
    return out


def _framed(stack: ndarray, reach: ndarray, columns: int) -> ndarray:
    """In zeros, as [channel and plane, 1, row, column], so that `kept` can read it without checks."""
    (channels, planes, rows, length), (a, b, c) = stack.shape, reach
    framed = np.zeros((channels, planes + 2 * a, rows + 2 * b, columns + 2 * c), np.float32)
    framed[:, a : a + planes, b : b + rows, c : c + length] = stack
    return framed.reshape(-1, 1, *framed.shape[2:])


@compiled
def _sum_products(
    fixed: ndarray,
    moving: ndarray,
    shape: tuple[int, ...],
    corners: ndarray,
    sizes: tuple[int, ...],
    out: ndarray,
    row: ndarray,
) -> None:
    (channels, planes, rows), (depth, height, width) = shape, sizes
    framed_planes = len(moving) // channels
    for layer in range(out.shape[1]):
        for strip in range(out.shape[2]):
            for shift in range(len(corners)):
                a, b, c = corners[shift, 0], corners[shift, 1], corners[shift, 2]
                for k in range(0, row.shape[3], WIDTH):
                    keep(row, 0, 0, k, lanes(0))
                for i in range(layer * depth, min((layer + 1) * depth, planes)):
                    for j in range(strip * height, min((strip + 1) * height, rows)):
                        for k in range(0, row.shape[3], WIDTH):
                            total = lanes(0)
                            for channel in range(channels):
                                own = kept(fixed, channel * planes + i, j, k)
                                total += own * kept(moving, channel * framed_planes + i + a, j + b, k + c)
                            keep(row, 0, 0, k, kept(row, 0, 0, k) + total)
                for block in range(out.shape[3]):
                    value = np.float32(0)
                    for k in range(width):
                        value += row[0, 0, 0, np.uint64(block * width + k)]
                    out[shift, layer, strip, block] = value


def least_determinant(steps: ndarray, mirrored: bool = False) -> ndarray:
    if mirrored or steps.ndim != 4 or steps.dtype != np.float32:
        return NotImplemented
    slab = np.require(jacobian.as_slab(steps), requirements=["C", "W"])
    out = np.empty((1, *(size - 1 for size in slab.shape[1:])), np.float32)
    determinants.least_determinant(slab, out, alone(out.shape[1]))
    # Rounding must not decide whether a flat cell counts as folded, or the count would depend on who makes it.
    return NotImplemented if (np.abs(out) < _FLAT).any() else out[0]


def _unless_it_fails(twin: Callable[..., Any], *arguments: Any, **named: Any) -> Any:
    try:
        return twin(*arguments, **named)
    except NumbaFailure:
        use_twins({})
        return NotImplemented


TWINS: dict[Callable[..., Any], Callable[..., Any]] = {
    interpolation.values_in_cells: partial(_unless_it_fails, values_in_cells),
    blocks.shifted_products: partial(_unless_it_fails, shifted_products),
    jacobian.least_determinant: partial(_unless_it_fails, least_determinant),
}
