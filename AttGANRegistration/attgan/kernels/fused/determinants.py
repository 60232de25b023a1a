"""The Jacobian and the fold check."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.compiler import ZERO, compiled

Vector = tuple[float32, float32, float32]


@compiled
def determinant(a: Vector, b: Vector, c: Vector) -> float32:
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])


@compiled
def _slope(out: ndarray, above: ndarray, below: ndarray, scale: float32, diagonal: bool) -> None:
    for n in range(out.size):
        out[n] = (above[n] - below[n]) * scale + float32(diagonal)


@compiled
def _keep_least(out: ndarray, a: ndarray, b: ndarray, c: ndarray, at_a: int, at_b: int, at_c: int) -> None:
    a0, a1, a2 = a[0][at_a:], a[1][at_a:], a[2][at_a:]
    b0, b1, b2 = b[0][at_b:], b[1][at_b:], b[2][at_b:]
    c0, c1, c2 = c[0][at_c:], c[1][at_c:], c[2][at_c:]
    for n in range(out.size):
        value = determinant((a0[n], a1[n], a2[n]), (b0[n], b1[n], b2[n]), (c0[n], c1[n], c2[n]))
        out[n] = out[n] if out[n] <= value else value


@compiled
def least_determinant(field: ndarray, out: ndarray, start: int, stop: int) -> None:
    _, _, rows, columns = field.shape
    size, one = rows * columns, float32(1)
    edges, least = np.zeros((3, 3, size), float32), np.zeros(size, float32)
    for i in range(start, stop):
        least.fill(np.inf)
        for side in range(2):
            for part in range(3):
                plane = field[part, i + side].ravel()
                _slope(edges[0, part], field[part, i + 1].ravel(), field[part, i].ravel(), one, part == 0)
                _slope(edges[1, part][: size - columns], plane[columns:], plane, one, part == 1)
                _slope(edges[2, part][: size - 1], plane[1:], plane, one, part == 2)
            for down in range(0, 2 * columns, columns):
                for right in range(2):
                    _keep_least(least[: size - columns - 1], edges[0], edges[1], edges[2], down + right, right, down)
        for j in range(rows - 1):
            for k in range(columns - 1):
                out[i, j, k] = least[j * columns + k]


@compiled
def jacobian(field: ndarray, out: ndarray, start: int, stop: int) -> None:
    _, planes, rows, columns = field.shape
    slopes, last = np.zeros((3, 3, columns), float32), columns - 1
    for i in range(start, stop):
        above, below = min(i + 1, planes - 1), max(i - 1, 0)
        for j in range(rows):
            after, before = min(j + 1, rows - 1), max(j - 1, 0)
            for part in range(3):
                v, row, along = field[part], field[part, i, j], slopes[2, part]
                _slope(slopes[0, part], v[above, j], v[below, j], float32(1 / max(above - below, 1)), part == 0)
                _slope(slopes[1, part], v[i, after], v[i, before], float32(1 / max(after - before, 1)), part == 1)
                _slope(along[1:last], row[2:], row, float32(0.5), part == 2)
                along[0] = row[min(1, last)] - row[0] + float32(part == 2)
                along[last] = row[last] - row[max(last - 1, 0)] + float32(part == 2)
            out[i, j].fill(np.inf)
            _keep_least(out[i, j], slopes[0], slopes[1], slopes[2], ZERO, ZERO, ZERO)
