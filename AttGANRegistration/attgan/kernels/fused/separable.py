"""A matrix along each axis: cosines, splines or blurs. On AMD processors, torch takes several times as long."""

from __future__ import annotations

import math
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
from attgan.kernels.stencils import along_axes

_AT_ONCE = 8  # lines, whose sums do not wait for each other


def prepared(matrices: Sequence[Tensor]) -> Callable[[Tensor], Tensor]:
    """As `Kernels.separable`."""
    fewest = [min(matrix.shape) for matrix in matrices]
    if math.prod(fewest) < _AT_ONCE * max(fewest):
        return lambda values: along_axes(values, matrices)
    turns = [(len(it), *_in_lanes(it)) for it in map(to_array, matrices) if not np.array_equal(it, [[1]])]

    def multiply(given: Tensor) -> Tensor:
        values, leading = to_array(given), given.shape[: -len(matrices)]
        images = math.prod(leading)
        for size, weights, spans in turns:
            lines = values.reshape(images, weights.shape[2], -1)
            values, groups = empty(images, 1, lines.shape[2], size), -(-lines.shape[2] // _AT_ONCE)
            over_planes(_of_lines, (images * groups, _AT_ONCE * size), lines, weights, spans, values)
        return to_tensor(values.reshape(*leading, *map(len, matrices)))

    return multiply


def _in_lanes(matrix: ndarray) -> tuple[ndarray, ndarray]:
    """As [1, 1, old place, new place]; and for each lanes of new places, the span of old ones that they draw on."""
    new, old = matrix.shape
    weights = aligned(1, 1, old, whole_lanes(new))
    weights[0, 0] = np.pad(matrix.T, [(0, 0), (0, -new % WIDTH)])
    is_used = np.count_nonzero(weights.reshape(old, -1, WIDTH), 2) > 0
    return weights, np.column_stack([is_used.argmax(0), old - is_used[::-1].argmax(0)])


@compiled
def _of_lines(lines: ndarray, weights: ndarray, spans: ndarray, out: ndarray, team: Team) -> None:
    """From [image, place, line] to [image, 1, line, place], so a call for each axis turns the axes once round.

    A plane of the team's is a group of `_AT_ONCE` lines.
    """
    _, start, stop = own_slab(team)
    count = lines.shape[2]
    groups = (count + _AT_ONCE - 1) // _AT_ONCE
    for group in range(start, stop):
        image, first = group // groups, min(group % groups * _AT_ONCE, count - _AT_ONCE)
        for k in range(0, out.shape[3], WIDTH):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = lanes(0)
            for place in range(spans[k // WIDTH, 0], spans[k // WIDTH, 1]):
                weight, values = kept(weights, 0, place, k), lines[np.uint64(image), np.uint64(place), first:]
                s0 += weight * values[0]
                s1 += weight * values[1]
                s2 += weight * values[2]
                s3 += weight * values[3]
                s4 += weight * values[4]
                s5 += weight * values[5]
                s6 += weight * values[6]
                s7 += weight * values[7]
            sums = s0, s1, s2, s3, s4, s5, s6, s7
            for line in range(_AT_ONCE):
                put(out, image, 0, first + line, k, sums[line])
