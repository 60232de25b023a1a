"""The joint histogram of two images in 0..1, and a table of that shape read at each voxel."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, pairs, put
from attgan.kernels.fused.arithmetic import clamp
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, truncated
from attgan.kernels.fused.slabs import Team, own_slab


@inlined
def _places(fixed: ndarray, warped: ndarray, bins: int, i: int, j: int, k: int) -> Lanes:
    row = truncated(clamp(at(fixed, 0, i, j, k), 0, 1) * (bins - 1) + 0.5)
    return row * bins + truncated(clamp(at(warped, 0, i, j, k), 0, 1) * (bins - 1) + 0.5)


@compiled
def count(fixed: ndarray, warped: ndarray, weight: ndarray, bins: int, stride: int, row: ndarray, out: ndarray) -> None:
    """`out` is [copy, bin]. Neighbours go to different copies, since they would wait for each other in one bin."""
    _, planes, rows, columns = fixed.shape
    for i in range(0, planes, stride):
        for j in range(0, rows, stride):
            for k in range(0, columns, WIDTH):
                put(row, 0, 0, 0, k, _places(fixed, warped, bins, i, j, k))
            for k in range(0, columns, stride):
                out[k & (len(out) - 1), row[0, 0, 0, k]] += weight[0, i, j, k]


@compiled
def look_up(table: ndarray, bins: int, fixed: ndarray, warped: ndarray, out: ndarray, team: Team) -> None:
    """`table` is one row, with a spare value at its end."""
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                put(out, 0, i, j, k, pairs(table, 0, 0, 0, _places(fixed, warped, bins, i, j, k))[0])
