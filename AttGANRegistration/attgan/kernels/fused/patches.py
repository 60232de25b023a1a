"""A network's first layer, of size and stride 2. Its lanes are the outputs, so these come out with channels last.

It reads the stacks where they lie. Joining and reordering them for torch takes several times as long as the sums do.
"""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import NO_CHANNELS, at, keep, kept, put
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import WIDTH, ramp, where, whole_lanes
from attgan.kernels.fused.slabs import Shape, Team, own_slab

MOST_PARTS = 12
_AT_ONCE = WIDTH // 2  # output voxels, whose sums do not wait for each other


def as_tuple(stacks: list[ndarray]) -> tuple[ndarray, ...]:
    """Always of one length, so that the loop is compiled once."""
    return (*stacks, *[NO_CHANNELS] * (MOST_PARTS - len(stacks)))


def scratch_for(channels: int, outputs_in_a_row: int) -> tuple[Shape]:
    """The four rows of each channel that make one row of the output."""
    return ((4 * channels, 1, 1, whole_lanes(2 * outputs_in_a_row)),)


@compiled
def convolve(
    stacks: tuple[ndarray, ...], weights: ndarray, biases: ndarray, out: ndarray, rows: ndarray, team: Team
) -> None:
    """`weights` are [set, 1, input, output] and `biases` [set, 1, 1, output]. A row of `out` is [voxel and output]."""
    thread, start, stop = own_slab(team)
    rows = rows[thread]
    _, planes, height, columns = stacks[0].shape
    for i in range(start, stop):
        for j in range(out.shape[2]):
            row = 0
            for stack in stacks:
                for place in range(4 * len(stack)):
                    a, b = 2 * i + (place >> 1 & 1), 2 * j + (place & 1)
                    end = columns if a < planes and b < height else 0
                    for k in range(0, rows.shape[3], WIDTH):
                        keep(rows, row, 0, k, where(ramp() + k < end, at(stack, place >> 2, a, b, k), 0))
                    row += 1
            for group in range(len(weights)):
                for k in range(0, rows.shape[3], WIDTH):
                    s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = kept(biases, group, 0, 0)
                    for row in range(len(rows)):
                        values = rows[row, 0, 0, k:]
                        for side in range(2):
                            weight = kept(weights, group, 2 * row + side, 0)
                            s0 += weight * values[side]
                            s1 += weight * values[side + 2]
                            s2 += weight * values[side + 4]
                            s3 += weight * values[side + 6]
                            s4 += weight * values[side + 8]
                            s5 += weight * values[side + 10]
                            s6 += weight * values[side + 12]
                            s7 += weight * values[side + 14]
                    sums = s0, s1, s2, s3, s4, s5, s6, s7
                    for voxel in range(_AT_ONCE):
                        put(out, group, i, j, (k // 2 + voxel) * WIDTH, sums[voxel])
