"""Separable filters with symmetric taps, a plane and then a row at a time, so that intermediates stay in the cache.

A loop is given two scratch stacks: `plane`, of one plane for each channel, and `row`, of one row for each.
"""

from __future__ import annotations

from collections.abc import Sequence

from numpy import ndarray

from attgan.kernels.fused.access import at, near, put
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes

Weights = Sequence[float]
"""A tuple runs twice as fast as an array, but is compiled anew for each length."""


@inlined
def filter_across(stack: ndarray, channel: int, i: int, taps: Weights, plane: ndarray, to: int) -> None:
    radius = len(taps) // 2
    for j in range(stack.shape[2]):
        for k in range(0, stack.shape[3], WIDTH):
            value = at(stack, channel, i, j, k) * taps[radius]
            for reach in range(1, radius + 1):
                both = at(stack, channel, i - reach, j, k) + at(stack, channel, i + reach, j, k)
                value += both * taps[radius + reach]
            put(plane, to, 0, j, k, value)


@inlined
def filter_down(plane: ndarray, j: int, taps: Weights, row: ndarray) -> None:
    radius = len(taps) // 2
    for channel in range(len(plane)):
        for k in range(0, plane.shape[3], WIDTH):
            value = near(plane, channel, j, k) * taps[radius]
            for reach in range(1, radius + 1):
                value += (near(plane, channel, j - reach, k) + near(plane, channel, j + reach, k)) * taps[
                    radius + reach
                ]
            put(row, channel, 0, 0, k, value)


@inlined
def filtered_along(row: ndarray, channel: int, k: int, taps: Weights) -> Lanes:
    radius = len(taps) // 2
    value = near(row, channel, 0, k) * taps[radius]
    for reach in range(1, radius + 1):
        value += (near(row, channel, 0, k - reach) + near(row, channel, 0, k + reach)) * taps[radius + reach]
    return value


@compiled
def smooth(
    stack: ndarray, taps: Sequence[Weights], out: ndarray, plane: ndarray, row: ndarray, start: int, stop: int
) -> None:
    for channel in range(len(stack)):
        for i in range(start, stop):
            filter_across(stack, channel, i, taps[0], plane, 0)
            for j in range(stack.shape[2]):
                filter_down(plane, j, taps[1], row)
                for k in range(0, stack.shape[3], WIDTH):
                    put(out, channel, i, j, k, filtered_along(row, 0, k, taps[2]))
