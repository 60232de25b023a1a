"""The joint histogram of two images in 0..1, and a table of that shape read at each voxel."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, pairs, put
from attgan.kernels.fused.arithmetic import clamp
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, truncated
from attgan.kernels.fused.slabs import Team, own_slab

PARTS = 4  # whatever the number of threads, so that the sums do not depend on it


@inlined
def _places(fixed: ndarray, warped: ndarray, bins: int, i: int, j: int, k: int) -> Lanes:
    row = truncated(clamp(at(fixed, 0, i, j, k), 0, 1) * (bins - 1) + 0.5)
    return row * bins + truncated(clamp(at(warped, 0, i, j, k), 0, 1) * (bins - 1) + 0.5)


@compiled
def count(
    fixed: ndarray, warped: ndarray, weight: ndarray, bins: int, stride: int, rows: ndarray, out: ndarray, team: Team
) -> None:
    """`out` is [part, copy, bin]. Neighbours take turns at the copies, or they would wait for each other."""
    _, start, stop = own_slab(team)
    for part in range(start, stop):
        row = rows[part]
        for i in range(part * stride, fixed.shape[1], len(out) * stride):
            for j in range(0, fixed.shape[2], stride):
                for k in range(0, fixed.shape[3], WIDTH):
                    put(row, 0, 0, 0, k, _places(fixed, warped, bins, i, j, k))
                copy = 0
                for k in range(0, fixed.shape[3], stride):
                    out[part, copy, row[0, 0, 0, k]] += weight[0, i, j, k]
                    copy = 1 - copy


@compiled
def look_up(table: ndarray, bins: int, fixed: ndarray, warped: ndarray, out: ndarray, team: Team) -> None:
    """`table` is one row, with a spare value at its end."""
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                put(out, 0, i, j, k, pairs(table, 0, 0, 0, _places(fixed, warped, bins, i, j, k))[0])
