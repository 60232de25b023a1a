"""Separable filters with symmetric taps, a plane and then a row at a time, so that intermediates stay in the cache.

A loop is given two scratch stacks from `scratch_for`: one plane of each channel, and one row of each.
"""

from __future__ import annotations

from collections.abc import Sequence

from numpy import ndarray

from attgan.kernels.fused.access import again, at, keep, kept, put, within
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, lanes, whole_lanes
from attgan.kernels.fused.slabs import Shape, Team, own_slab

Weights = Sequence[float]
"""A tuple runs a little faster than an array, but is compiled anew for each length."""


def scratch_for(channels: int, shape: Sequence[int], taps: int) -> tuple[Shape, Shape]:
    """Rows are whole lanes long. The single row has a margin for the taps at each end."""
    columns, margin = whole_lanes(shape[2]), whole_lanes(taps // 2)
    return (channels, 1, shape[1], columns), (channels, 1, 1, columns + 2 * margin)


@inlined
def _margin(taps: Weights) -> int:
    return (len(taps) // 2 + WIDTH - 1) // WIDTH * WIDTH


@inlined
def filter_across(stack: ndarray, channel: int, i: int, taps: Weights, plane: ndarray, to: int) -> None:
    radius = len(taps) // 2
    for j in range(stack.shape[2]):
        for k in range(0, stack.shape[3], WIDTH):
            value = (at(stack, channel, i + radius, j, k) + again(stack, channel, i - radius, j, k)) * taps[0]
            # A single tap has just been counted twice.
            value += within(stack, channel, i, j, k) * (taps[radius] if radius else -taps[0])
            for reach in range(1, radius):
                before, after = max(i - reach, 0), min(i + reach, stack.shape[1] - 1)
                both = within(stack, channel, before, j, k) + within(stack, channel, after, j, k)
                value += both * taps[radius + reach]
            keep(plane, to, j, k, value)


@inlined
def filter_down(plane: ndarray, j: int, taps: Weights, row: ndarray) -> None:
    radius, columns = len(taps) // 2, plane.shape[3]
    margin = (row.shape[3] - columns) // 2
    for channel in range(len(plane)):
        for k in range(0, columns, WIDTH):
            value = kept(plane, channel, j, k) * taps[radius]
            for reach in range(1, radius + 1):
                before, after = max(j - reach, 0), min(j + reach, plane.shape[2] - 1)
                value += (kept(plane, channel, before, k) + kept(plane, channel, after, k)) * taps[radius + reach]
            keep(row, channel, 0, margin + k, value)
        for k in range(0, margin, WIDTH):
            keep(row, channel, 0, k, lanes(row[channel, 0, 0, margin]))
            keep(row, channel, 0, margin + columns + k, lanes(row[channel, 0, 0, margin + columns - 1]))


@inlined
def filtered_along(row: ndarray, channel: int, k: int, taps: Weights) -> Lanes:
    radius, centre = len(taps) // 2, _margin(taps) + k
    value = kept(row, channel, 0, centre) * taps[radius]
    for reach in range(1, radius + 1):
        value += (kept(row, channel, 0, centre - reach) + kept(row, channel, 0, centre + reach)) * taps[radius + reach]
    return value


@compiled
def smooth(stack: ndarray, taps: Sequence[Weights], out: ndarray, plane: ndarray, row: ndarray, team: Team) -> None:
    thread, start, stop = own_slab(team)
    plane, row = plane[thread], row[thread]
    for channel in range(len(stack)):
        for i in range(start, stop):
            filter_across(stack, channel, i, taps[0], plane, 0)
            for j in range(stack.shape[2]):
                filter_down(plane, j, taps[1], row)
                for k in range(0, stack.shape[3], WIDTH):
                    put(out, channel, i, j, k, filtered_along(row, 0, k, taps[2]))
