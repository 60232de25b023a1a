"""The Jacobian and the fold check."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import put
from attgan.kernels.fused.arithmetic import clamp, logarithm, minus, times, vector_at, volume
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, ramp, where
from attgan.kernels.fused.slabs import Team, own_slab

_HUGE = 1e30


@inlined
def _lesser(a: Lanes, b: Lanes) -> Lanes:
    return where(a < b, a, b)


@inlined
def least_at(field: ndarray, i: int, j: int, k: int) -> Lanes:
    # The near face's corners, and the far face's.
    p, q = vector_at(field, i, j, k), vector_at(field, i, j, k + 1)
    r, s = vector_at(field, i, j + 1, k), vector_at(field, i, j + 1, k + 1)
    t, u = vector_at(field, i + 1, j, k), vector_at(field, i + 1, j, k + 1)
    v, w = vector_at(field, i + 1, j + 1, k), vector_at(field, i + 1, j + 1, k + 1)
    pt, qu, rv, sw = minus(t, p), minus(u, q), minus(v, r), minus(w, s)
    pr, qs, tv, uw = minus(r, p), minus(s, q), minus(v, t), minus(w, u)
    pq, rs, tu, vw = minus(q, p), minus(s, r), minus(u, t), minus(w, v)
    first, last = volume(pt, pr, pq), volume(sw, uw, vw)
    near = _lesser(_lesser(first, volume(qu, qs, pq)), _lesser(volume(rv, pr, rs), volume(sw, qs, rs)))
    far = _lesser(_lesser(volume(pt, tv, tu), volume(qu, uw, tu)), _lesser(volume(rv, tv, vw), last))
    return _lesser(near, far) + 0 * (first + last)  # those two touch every corner, so no NaN slips through


@compiled
def least_determinant(field: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                put(out, 0, i, j, k, least_at(field, i, j, k))


@compiled
def jacobian(field: ndarray, floor: float, free: float, out: ndarray, team: Team) -> None:
    """With a `floor` above 0, the logarithm of the determinant, held above that floor.

    A second channel of `out` gets the barrier against changes by more than the factor `free`.
    """
    _, start, stop = own_slab(team)
    _, planes, rows, columns = field.shape
    for i in range(start, stop):
        for j in range(rows):
            across, down = 0.5 if 0 < i < planes - 1 else 1.0, 0.5 if 0 < j < rows - 1 else 1.0
            for k in range(0, columns, WIDTH):
                along = where((ramp() + k > 0) & (ramp() + k < columns - 1), 0.5, 1)
                size = volume(
                    times(minus(vector_at(field, i + 1, j, k), vector_at(field, i - 1, j, k)), across),
                    times(minus(vector_at(field, i, j + 1, k), vector_at(field, i, j - 1, k)), down),
                    times(minus(vector_at(field, i, j, k + 1), vector_at(field, i, j, k - 1)), along),
                )
                put(out, 0, i, j, k, logarithm(clamp(size, floor, _HUGE)) if floor > 0 else size)
                if len(out) > 1:
                    inner = 1.0 if (across < 1 or planes == 1) and (down < 1 or rows == 1) else 0.0
                    pressure = clamp(size, free, 1 / floor) - 1 / clamp(size, floor, 1 / free)
                    put(out, 1, i, j, k, where(along < (2 if columns == 1 else 1), pressure * inner, 0))
