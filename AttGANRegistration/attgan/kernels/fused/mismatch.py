"""The slope of the squared difference by the field, for a batch of slices or of volumes."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.sampling import locate, strides_of, value_and_slopes


@compiled
def of_slices(
    fixed: ndarray, moving: ndarray, weight: ndarray, field: ndarray, out: ndarray, start: int, stop: int
) -> None:
    """A row's places are found first, in loops that the compiler can vectorise."""
    parts, channels, rows, columns = moving.shape
    corners, shares = np.empty(columns, np.uint32), np.empty((2, columns), float32)
    down, right = np.uint32(columns), np.uint32(1)
    for image in range(start, stop):
        part, s, t = image % parts, shares[0], shares[1]
        for j in range(rows):
            a, b, along_a, along_b = field[image, 0, j], field[image, 1, j], out[image, 0, j], out[image, 1, j]
            for k in range(columns):
                row, s[k] = locate(float32(j) + a[k], rows)
                column, t[k] = locate(float32(np.int32(k)) + b[k], columns)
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
                    along_a[k] += miss * drop
                    along_b[k] += miss * (d0 + s[k] * (d1 - d0))
            weights = weight[image, j]
            for k in range(columns):
                y, x, twice = float32(j) + a[k], float32(np.int32(k)) + b[k], float32(2) * weights[k]
                along_a[k] *= twice if (y > 0) & (y < rows - 1) else float32(0)
                along_b[k] *= twice if (x > 0) & (x < columns - 1) else float32(0)


@compiled
def of_volume(
    fixed: ndarray, moving: ndarray, weight: ndarray, field: ndarray, out: ndarray, start: int, stop: int
) -> None:
    channels, planes, rows, columns = moving.shape
    v, strides, size = moving.ravel(), strides_of(moving.shape), planes * rows * columns
    for i in range(start, stop):
        for j in range(rows):
            for k in range(columns):
                z, y, x = float32(i) + field[0, i, j, k], float32(j) + field[1, i, j, k], float32(k) + field[2, i, j, k]
                (p, s), (q, t), (r, u) = locate(z, planes), locate(y, rows), locate(x, columns)
                a = b = c = float32(0)
                for channel in range(channels):
                    n = np.uint64(channel * size + p * strides[0] + q * strides[1] + r)
                    value, da, db, dc = value_and_slopes(v, n, strides, (s, t, u))
                    miss = float32(2) * weight[i, j, k] * (value - fixed[channel, i, j, k])
                    a, b, c = a + miss * da, b + miss * db, c + miss * dc
                out[0, i, j, k] = a if 0 < z < planes - 1 else float32(0)
                out[1, i, j, k] = b if 0 < y < rows - 1 else float32(0)
                out[2, i, j, k] = c if 0 < x < columns - 1 else float32(0)
