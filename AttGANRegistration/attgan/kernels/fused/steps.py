"""A refinement step: its force, and the move that follows. Each is one pass over the memory."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, put
from attgan.kernels.fused.arithmetic import clamp, differences, dot, minus, plus, put_vector, times, vector_at
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.correlation import slope_at
from attgan.kernels.fused.filters import Weights, filter_across, filter_down, filtered_along
from attgan.kernels.fused.lanes import WIDTH, lanes, root
from attgan.kernels.fused.slabs import Team, own_slab


@compiled
def gradient(image: ndarray, weight: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                put_vector(out, i, j, k, times(differences(image, 0, i, j, k), 0.5 * at(weight, 0, i, j, k)))


@compiled
def force(
    given: tuple[ndarray, ...],
    taps: Weights,
    constants: tuple[float, ...],
    out: ndarray,
    plane: ndarray,
    row: ndarray,
    team: Team,
) -> None:
    """`terms` and `more` may have no channels. `pressures` are the log Jacobian, and perhaps the barrier."""
    thread, start, stop = own_slab(team)
    plane, row = plane[thread], row[thread]
    fixed, warped, match, terms, more, pressures, weight = given
    stiffness, barrier, small_mismatch = constants
    for i in range(start, stop):
        for term in range(len(terms)):
            filter_across(terms, term, i, taps, plane, term)
        for j in range(out.shape[2]):
            if len(terms):
                filter_down(plane, j, taps, row)
            for k in range(0, out.shape[3], WIDTH):
                slope = at(more, 0, i, j, k) if len(more) else lanes(0)
                if len(terms):
                    own = slope_at(at(fixed, 0, i, j, k), at(warped, 0, i, j, k), row, k, taps)
                    slope += own * clamp((1 - at(match, 0, i, j, k)) * (1 / small_mismatch), 0, 1)
                pull = times(differences(pressures, 0, i, j, k), stiffness)
                for channel in range(len(fixed)):
                    if channel:
                        slope = at(fixed, channel, i, j, k) - at(warped, channel, i, j, k)
                    pull = plus(pull, times(differences(warped, channel, i, j, k), slope))
                pull = times(pull, 0.5 * at(weight, 0, i, j, k))
                if len(pressures) > 1:
                    pull = plus(pull, times(differences(pressures, 1, i, j, k), 0.5 * barrier))
                put_vector(out, i, j, k, pull)


@compiled
def advance(
    field: ndarray,
    pull: ndarray,
    taps: Weights,
    moments: ndarray,
    constants: tuple[float, ...],
    out: ndarray,
    plane: ndarray,
    row: ndarray,
    team: Team,
) -> None:
    thread, start, stop = own_slab(team)
    plane, row = plane[thread], row[thread]
    first, second, step, unbias, floor = constants
    for i in range(start, stop):
        for axis in range(3):
            filter_across(pull, axis, i, taps, plane, axis)
        for j in range(out.shape[2]):
            filter_down(plane, j, taps, row)
            for k in range(0, out.shape[3], WIDTH):
                new = filtered_along(row, 0, k, taps), filtered_along(row, 1, k, taps), filtered_along(row, 2, k, taps)
                momentum, power = vector_at(moments, i, j, k), at(moments, 3, i, j, k)
                momentum = plus(momentum, times(minus(new, momentum), 1 - first))
                power += (1 - second) * (dot(new, new) - power)
                put_vector(moments, i, j, k, momentum)
                put(moments, 3, i, j, k, power)
                update = times(momentum, step / (root(power * unbias) + floor))
                carried = (
                    dot(differences(field, 0, i, j, k), update),
                    dot(differences(field, 1, i, j, k), update),
                    dot(differences(field, 2, i, j, k), update),
                )
                put_vector(out, i, j, k, plus(plus(vector_at(field, i, j, k), update), times(carried, 0.5)))
