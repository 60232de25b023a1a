"""The forces that the generator is shown."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, put
from attgan.kernels.fused.arithmetic import differences, dot, logarithm, plus, put_vector, times, vector_at
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import WIDTH, lanes, root
from attgan.kernels.fused.slabs import Team, own_slab


@compiled
def of_differences(first: ndarray, second: ndarray, weight: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                pull = lanes(0), lanes(0), lanes(0)
                for channel in range(len(first)):
                    slopes = plus(differences(first, channel, i, j, k), differences(second, channel, i, j, k))
                    pull = plus(pull, times(slopes, at(first, channel, i, j, k) - at(second, channel, i, j, k)))
                put_vector(out, i, j, k, times(pull, 0.5 * at(weight, 0, i, j, k)))


@compiled
def direction(force: ndarray, faint: float, strength: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(force.shape[2]):
            for k in range(0, force.shape[3], WIDTH):
                vector = vector_at(force, i, j, k)
                length = root(dot(vector, vector) + faint * faint)
                put_vector(force, i, j, k, times(vector, 1 / length))
                put(strength, 0, i, j, k, logarithm(length * (1 / faint)))
