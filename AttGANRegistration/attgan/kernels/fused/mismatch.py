"""The slope of the mismatch by the field, for a batch of slices or of volumes."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.access import at, put
from attgan.kernels.fused.arithmetic import plus, times, vector_at
from attgan.kernels.fused.compiler import auto_vectorised, compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, lanes, where
from attgan.kernels.fused.sampling import indices, locate, value_and_slopes
from attgan.kernels.fused.slabs import Team, own_slab


@inlined
def _cell_and_share(position: float32, size: int) -> tuple[np.uint32, float32]:
    """Unsigned, which spares Numba's test for a negative index."""
    inside = position if position > float32(0) else float32(0)
    inside = inside if inside < float32(size - 1) else float32(size - 1)
    cell = min(np.int32(inside), np.int32(max(size - 2, 0)))
    return np.uint32(cell), inside - float32(cell)


@auto_vectorised
def of_slices(
    fixed: ndarray,
    moving: ndarray,
    weight: ndarray,
    field: ndarray,
    easing: float32,
    out: ndarray,
    team: Team,
) -> None:
    """A row's places are found first, in loops that the compiler can vectorise."""
    _, start, stop = own_slab(team)
    parts, channels, rows, columns = moving.shape
    corners, shares = np.empty(columns, np.uint32), np.empty((2, columns), float32)
    down, right = np.uint32(columns), np.uint32(1)
    for image in range(start, stop):
        part, s, t = image % parts, shares[0], shares[1]
        for j in range(rows):
            a, b, along_a, along_b = field[image, 0, j], field[image, 1, j], out[image, 0, j], out[image, 1, j]
            for k in range(columns):
                row, s[k] = _cell_and_share(float32(j) + a[k], rows)
                column, t[k] = _cell_and_share(float32(np.int32(k)) + b[k], columns)
                corners[k] = row * down + column
            along_a[:], along_b[:] = 0, 0
            for channel in range(channels):
                v, target = moving[part, channel].ravel(), fixed[image, channel, j]
                for k in range(columns):
                    n = corners[k]
                    v00, v10 = v[n], v[n + down]
                    d0, d1 = v[n + right] - v00, v[n + down + right] - v10
                    top = v00 + t[k] * d0
                    drop = v10 + t[k] * d1 - top
                    miss = top + s[k] * drop - target[k]
                    miss /= float32(1) + easing * miss * miss
                    along_a[k] += miss * drop
                    along_b[k] += miss * (d0 + s[k] * (d1 - d0))
            weights = weight[image, j]
            for k in range(columns):
                y, x, twice = float32(j) + a[k], float32(np.int32(k)) + b[k], float32(2) * weights[k]
                along_a[k] *= twice if (y > 0) & (y < rows - 1) else float32(0)
                along_b[k] *= twice if (x > 0) & (x < columns - 1) else float32(0)


@compiled
def of_volume(
    fixed: ndarray,
    moving: ndarray,
    weight: ndarray,
    field: ndarray,
    easing: float32,
    out: ndarray,
    team: Team,
) -> None:
    _, start, stop = own_slab(team)
    channels, planes, rows, columns = moving.shape
    for i in range(start, stop):
        for j in range(rows):
            for k in range(0, columns, WIDTH):
                point, pull = plus(indices(i, j, k), vector_at(field, i, j, k)), (lanes(0), lanes(0), lanes(0))
                cell, shares = locate(moving, point)
                for channel in range(channels):
                    value, slopes = value_and_slopes(moving, channel, cell, shares)
                    miss = value - at(fixed, channel, i, j, k)
                    pull = plus(pull, times(slopes, miss / (1 + easing * miss * miss)))
                a, b, c = times(pull, 2 * at(weight, 0, i, j, k))
                put(out, 0, i, j, k, where((point[0] > 0) & (point[0] < planes - 1), a, 0))
                put(out, 1, i, j, k, where((point[1] > 0) & (point[1] < rows - 1), b, 0))
                put(out, 2, i, j, k, where((point[2] > 0) & (point[2] < columns - 1), c, 0))
