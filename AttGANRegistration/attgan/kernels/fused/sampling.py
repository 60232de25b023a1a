"""Trilinear sampling, and the inverse of a field. Indices are unsigned, which spares Numba's test for negative ones."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray, uint32

from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.determinants import Vector, determinant


@compiled
def locate(position: float32, size: int) -> tuple[uint32, float32]:
    """The cell that holds a position, and how far into it the position lies."""
    inside = position if position > float32(0) else float32(0)
    inside = inside if inside < float32(size - 1) else float32(size - 1)
    cell = min(np.int32(inside), np.int32(max(size - 2, 0)))
    return uint32(cell), inside - float32(cell)


@compiled
def strides_of(shape: tuple[int, ...]) -> tuple[uint32, uint32, uint32]:
    """From a corner of a cell to the next along each axis; nowhere along an axis of one voxel."""
    _, planes, rows, columns = shape
    return uint32(rows * columns * (planes > 1)), uint32(columns * (rows > 1)), uint32(columns > 1)


@compiled
def _interpolate_row(
    row: ndarray, v: ndarray, corners: ndarray, shares: ndarray, strides: tuple[uint32, uint32, uint32]
) -> None:
    up, down, right = strides
    s, t, u = shares[0], shares[1], shares[2]
    for k in range(row.size):
        n00 = corners[k]
        n01, n10, n11 = n00 + down, n00 + up, n00 + up + down
        v00 = v[n00] + u[k] * (v[n00 + right] - v[n00])
        v01 = v[n01] + u[k] * (v[n01 + right] - v[n01])
        v10 = v[n10] + u[k] * (v[n10 + right] - v[n10])
        v11 = v[n11] + u[k] * (v[n11 + right] - v[n11])
        v0, v1 = v00 + t[k] * (v01 - v00), v10 + t[k] * (v11 - v10)
        row[k] = v0 + s[k] * (v1 - v0)


@compiled
def sample(stack: ndarray, field: ndarray, matrix: ndarray, add: bool, out: ndarray, start: int, stop: int) -> None:
    """Sample at matrix @ (index + field), adding the field if asked. A field of one row stands for every row."""
    _, _, rows, columns = out.shape
    strides = strides_of(stack.shape)
    corners, shares = np.zeros(columns, uint32), np.zeros((3, columns), float32)
    for i in range(start, stop):
        for j in range(rows):
            at_i, at_j = min(i, field.shape[1] - 1), min(j, field.shape[2] - 1)
            a, b, c = field[0, at_i, at_j], field[1, at_i, at_j], field[2, at_i, at_j]
            for k in range(columns):
                corners[k] = 0
            for axis in range(3):
                m0, m1, m2, share, size = (
                    matrix[axis, 0],
                    matrix[axis, 1],
                    matrix[axis, 2],
                    shares[axis],
                    stack.shape[axis + 1],
                )
                base, stride = m0 * float32(i) + m1 * float32(j) + matrix[axis, 3], strides[axis]
                for k in range(columns):
                    cell, share[k] = locate(base + m0 * a[k] + m1 * b[k] + m2 * (c[k] + float32(np.int32(k))), size)
                    corners[k] += cell * stride
            for channel in range(stack.shape[0]):
                v, row = stack[channel].ravel(), out[channel, i, j]
                _interpolate_row(row, v, corners, shares, strides)
                if add:
                    steps = field[channel, at_i, at_j]
                    for k in range(columns):
                        row[k] += steps[k]


@compiled
def value_and_slopes(
    v: ndarray, n: np.uint64, strides: tuple[uint32, uint32, uint32], shares: Vector
) -> tuple[float32, float32, float32, float32]:
    (up, down, right), (s, t, u) = strides, shares
    n01, n10, n11 = n + down, n + up, n + up + down
    d00, d01, d10, d11 = v[n + right] - v[n], v[n01 + right] - v[n01], v[n10 + right] - v[n10], v[n11 + right] - v[n11]
    v00, v01, v10, v11 = v[n] + u * d00, v[n01] + u * d01, v[n10] + u * d10, v[n11] + u * d11
    e0, e1 = v01 - v00, v11 - v10
    v0, v1, d0, d1 = v00 + t * e0, v10 + t * e1, d00 + t * (d01 - d00), d10 + t * (d11 - d10)
    return v0 + s * (v1 - v0), v1 - v0, e0 + s * (e1 - e0), d0 + s * (d1 - d0)


@compiled
def _miss_and_step(v: ndarray, shape: tuple[int, ...], at: Vector, target: Vector) -> tuple[float32, Vector]:
    """The squared distance by which `at` misses the target, and Newton's step from there."""
    _, planes, rows, columns = shape
    (i, s), (j, t), (k, u) = locate(at[0], planes), locate(at[1], rows), locate(at[2], columns)
    strides, one = strides_of(shape), float32(1)
    n, size = np.uint64(i * strides[0] + j * strides[1] + k), np.uint64(planes * rows * columns)
    x, x0, x1, x2 = value_and_slopes(v, n, strides, (s, t, u))
    y, y0, y1, y2 = value_and_slopes(v, n + size, strides, (s, t, u))
    z, z0, z1, z2 = value_and_slopes(v, n + size + size, strides, (s, t, u))
    # Beyond the grid the field is constant along the axis that was left.
    p, q, r = float32(0 <= at[0] < planes - 1), float32(0 <= at[1] < rows - 1), float32(0 <= at[2] < columns - 1)
    a, b, c = (one + p * x0, p * y0, p * z0), (q * x1, one + q * y1, q * z1), (r * x2, r * y2, one + r * z2)
    miss = (target[0] - at[0] - x, target[1] - at[1] - y, target[2] - at[2] - z)
    distance, volume = miss[0] * miss[0] + miss[1] * miss[1] + miss[2] * miss[2], determinant(a, b, c)
    if volume <= float32(0.01):
        return distance, miss
    return distance, (
        determinant(miss, b, c) / volume,
        determinant(a, miss, c) / volume,
        determinant(a, b, miss) / volume,
    )


@compiled
def invert(
    field: ndarray, matrix: ndarray, steps: int, tolerance: float32, out: ndarray, start: int, stop: int
) -> None:
    """Fill `out` with the inverse, in the field's voxels. Each voxel starts from the answer of the one before."""
    v, m = field.ravel(), matrix
    for i in range(start, stop):
        for j in range(out.shape[2]):
            x = y = z = float32(0)
            for k in range(out.shape[3]):
                a, b, c = float32(i), float32(j), float32(k)
                target = (
                    m[0, 0] * a + m[0, 1] * b + m[0, 2] * c + m[0, 3],
                    m[1, 0] * a + m[1, 1] * b + m[1, 2] * c + m[1, 3],
                    m[2, 0] * a + m[2, 1] * b + m[2, 2] * c + m[2, 3],
                )
                best = (target[0] + x, target[1] + y, target[2] + z)
                least, step, stride = float32(np.inf), (float32(0), float32(0), float32(0)), float32(1)
                for _ in range(steps):
                    trial = (best[0] + stride * step[0], best[1] + stride * step[1], best[2] + stride * step[2])
                    distance, next_step = _miss_and_step(v, field.shape, trial, target)
                    if distance < least:
                        best, least, step, stride = trial, distance, next_step, float32(1)
                    else:
                        stride *= float32(0.5)
                    if least < tolerance * tolerance:
                        break
                x, y, z = best[0] - target[0], best[1] - target[1], best[2] - target[2]
                out[0, i, j, k], out[1, i, j, k], out[2, i, j, k] = x, y, z
