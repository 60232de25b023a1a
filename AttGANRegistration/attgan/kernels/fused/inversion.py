"""The inverse of a field, by Newton's method."""

from __future__ import annotations

import math

from numpy import ndarray

from attgan.kernels.fused.arithmetic import (
    Triple,
    cross,
    dot,
    either,
    minus,
    plus,
    put_vector,
    times,
    turned,
    vector_at,
)
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, anywhere, lanes, ramp, where
from attgan.kernels.fused.sampling import indices, locate, through, value_and_slopes
from attgan.kernels.fused.slabs import Team, own_slab


@inlined
def _miss_and_step(field: ndarray, point: Triple, target: Triple) -> tuple[Lanes, Triple]:
    """The squared distance by which `point` misses the target, and Newton's step from there."""
    cell, shares = locate(field, point)
    x, dx = value_and_slopes(field, 0, cell, shares)
    y, dy = value_and_slopes(field, 1, cell, shares)
    z, dz = value_and_slopes(field, 2, cell, shares)
    # Beyond the grid the field is constant along the axis that was left.
    p = where((point[0] >= 0) & (point[0] < field.shape[1] - 1), 1, 0)
    q = where((point[1] >= 0) & (point[1] < field.shape[2] - 1), 1, 0)
    r = where((point[2] >= 0) & (point[2] < field.shape[3] - 1), 1, 0)
    a = 1 + p * dx[0], p * dy[0], p * dz[0]
    b = q * dx[1], 1 + q * dy[1], q * dz[1]
    c = r * dx[2], r * dy[2], 1 + r * dz[2]
    miss, normal = minus(minus(target, point), (x, y, z)), cross(b, c)
    size = dot(a, normal)
    step = times((dot(miss, normal), dot(miss, cross(c, a)), dot(miss, cross(a, b))), 1 / size)
    return dot(miss, miss), either(size > 0.01, step, miss)


@compiled
def invert(
    field: ndarray, matrix: ndarray, back: ndarray, steps: int, tolerance: float, out: ndarray, team: Team
) -> None:
    """Each row starts from the answers of the row before, so the result does not depend on the slabs."""
    _, start, stop = own_slab(team)
    _, _, rows, columns = out.shape
    for i in range(start, stop):
        for j in range(rows):
            for k in range(0, columns, WIDTH):
                target, step = through(matrix, indices(i, j, k)), (lanes(0), lanes(0), lanes(0))
                best = plus(target, turned(matrix, vector_at(out, i, j - 1, k))) if j else target
                least, stride = lanes(math.inf), lanes(1)
                for _ in range(steps):
                    trial = plus(best, times(step, stride))
                    distance, next_step = _miss_and_step(field, trial, target)
                    better = distance < least
                    best, step = either(better, trial, best), either(better, next_step, step)
                    least, stride = where(better, distance, least), where(better, 1, 0.5 * stride)
                    if not anywhere((least >= tolerance * tolerance) & (ramp() + k < columns)):
                        break
                put_vector(out, i, j, k, turned(back, minus(best, target)))
