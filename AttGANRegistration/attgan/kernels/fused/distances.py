"""How unlike two stacks are at each of many shifts."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import again, put
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import WIDTH, lanes


@compiled
def at_shifts(first: ndarray, framed: ndarray, corners: ndarray, out: ndarray, start: int, stop: int) -> None:
    """For each shift, `corners` holds the place in `framed` that meets the first voxel of `first`."""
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
