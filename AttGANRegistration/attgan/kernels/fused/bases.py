"""A stack in another basis, such as cosines. On AMD processors, torch's matrix products take several times as long."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy import ndarray
from torch import Tensor

from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.fused.access import kept, put
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import WIDTH, lanes, whole_lanes
from attgan.kernels.fused.recycling import aligned, empty
from attgan.kernels.fused.slabs import Team, over_planes, own_slab

AT_ONCE = 8  # lines, whose sums do not wait for each other


def change_of_basis(matrices: Sequence[ndarray]) -> Callable[[Tensor], Tensor]:
    """As `Kernels.change_of_basis`, for stacks with `AT_ONCE` lines or more along each axis."""
    padded = []
    factor = 1.0
    for matrix in sorted(matrices, key=lambda it: len(it) > 1):
        if len(matrix) == 1:  # an axis of one voxel needs no turn
            factor *= matrix.item()
            continue
        padded.append(aligned(1, 1, len(matrix), whole_lanes(len(matrix))))
        padded[-1][0, 0] = np.pad(factor * matrix.T, [(0, 0), (0, -len(matrix) % WIDTH)])
        factor = 1.0

    def change(stack: Tensor) -> Tensor:
        values = to_array(stack)
        for matrix in padded:
            lines = values.reshape(len(values), matrix.shape[2], -1)
            channels, places, count = lines.shape
            values = empty(channels, 1, count, places)
            over_planes(_of_lines, (-(-count // AT_ONCE), AT_ONCE * places), lines, matrix, values)
        return to_tensor(values.reshape(stack.shape))

    return change


@compiled
def _of_lines(lines: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    """From [channel, place, line] to [channel, 1, line, place], so a call for each axis turns them once round.

    `matrix` is [1, 1, old place, new place], with rows of whole lanes. A slab counts groups of `AT_ONCE` lines.
    """
    _, start, stop = own_slab(team)
    channels, places, count = lines.shape
    for channel in range(channels):
        for group in range(start, stop):
            first = min(group * AT_ONCE, count - AT_ONCE)
            for k in range(0, places, WIDTH):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = lanes(0)
                for place in range(places):
                    weights, values = kept(matrix, 0, place, k), lines[channel, place, first:]
                    s0 += weights * values[0]
                    s1 += weights * values[1]
                    s2 += weights * values[2]
                    s3 += weights * values[3]
                    s4 += weights * values[4]
                    s5 += weights * values[5]
                    s6 += weights * values[6]
                    s7 += weights * values[7]
                sums = s0, s1, s2, s3, s4, s5, s6, s7
                for line in range(AT_ONCE):
                    put(out, channel, 0, first + line, k, sums[line])
