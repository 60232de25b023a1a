"""How unlike two stacks are at each of many shifts, and which shift is best."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import again, at, put
from attgan.kernels.fused.arithmetic import dot, either, minus, put_vector, vector_at
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import WIDTH, anywhere, lanes, where
from attgan.kernels.fused.slabs import Team, own_slab


@compiled
def at_shifts(first: ndarray, framed: ndarray, corners: ndarray, out: ndarray, team: Team) -> None:
    """For each shift, `corners` holds the place in `framed` that meets the first voxel of `first`."""
    _, start, stop = own_slab(team)
    channels, _, rows, columns = first.shape
    for i in range(start, stop):
        for shift in range(len(corners)):
            a, b, c = corners[shift, 0], corners[shift, 1], corners[shift, 2]
            for j in range(rows):
                for k in range(0, columns, WIDTH):
                    total = lanes(0)
                    for channel in range(channels):
                        difference = again(first, channel, i, j, k) - again(framed, channel, i + a, j + b, k + c)
                        total += difference * difference
                    put(out, shift, i, j, k, total)


@compiled
def cheapest(
    costs: ndarray,
    shifts: ndarray,
    wanted: ndarray,
    coupling: float,
    least: ndarray,
    out: ndarray,
    team: Team,
) -> None:
    """A plane is one row here. `least` comes filled with infinity."""
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for number in range(len(shifts)):
            shift = lanes(shifts[number, 0]), lanes(shifts[number, 1]), lanes(shifts[number, 2])
            for k in range(0, out.shape[3], WIDTH):
                miss = minus(shift, (again(wanted, 0, i, 0, k), again(wanted, 1, i, 0, k), again(wanted, 2, i, 0, k)))
                cost, before = at(costs, number, i, 0, k) + coupling * dot(miss, miss), again(least, 0, i, 0, k)
                better = cost < before
                if anywhere(better):
                    put(least, 0, i, 0, k, where(better, cost, before))
                    put_vector(out, i, 0, k, either(better, shift, vector_at(out, i, 0, k)))
