"""Local correlation, in two passes: the terms that each window gives, and their sum over the windows at a voxel."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, keep, put
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.filters import Weights, filter_across, filter_down, filtered_along
from attgan.kernels.fused.lanes import WIDTH, Lanes, lanes
from attgan.kernels.fused.slabs import Team, own_slab

MOMENTS, TERMS = 5, 3


@inlined
def _moments_across(fixed: ndarray, warped: ndarray, i: int, taps: Weights, plane: ndarray) -> None:
    for j in range(fixed.shape[2]):
        for k in range(0, fixed.shape[3], WIDTH):
            a = b = aa = bb = ab = lanes(0)
            for tap in range(len(taps)):
                f, w = at(fixed, 0, i + tap - len(taps) // 2, j, k), at(warped, 0, i + tap - len(taps) // 2, j, k)
                p, q = f * taps[tap], w * taps[tap]
                a, b, aa, bb, ab = a + p, b + q, aa + p * f, bb + q * w, ab + p * w
            keep(plane, 0, j, k, a)
            keep(plane, 1, j, k, b)
            keep(plane, 2, j, k, aa)
            keep(plane, 3, j, k, bb)
            keep(plane, 4, j, k, ab)


@compiled
def window_terms(
    fixed: ndarray,
    warped: ndarray,
    taps: Weights,
    floor: float,
    offset: float,
    match: ndarray,
    terms: ndarray,
    plane: ndarray,
    row: ndarray,
    team: Team,
) -> None:
    """Of the stacks' first channels. With `terms` of no channels, only the match."""
    thread, start, stop = own_slab(team)
    plane, row = plane[thread], row[thread]
    for i in range(start, stop):
        _moments_across(fixed, warped, i, taps, plane)
        for j in range(fixed.shape[2]):
            filter_down(plane, j, taps, row)
            for k in range(0, fixed.shape[3], WIDTH):
                a, b = filtered_along(row, 0, k, taps), filtered_along(row, 1, k, taps)
                fixed_variance = filtered_along(row, 2, k, taps) - a * a + floor
                warped_variance = filtered_along(row, 3, k, taps) - b * b + floor
                covariance = filtered_along(row, 4, k, taps) - a * b + offset
                pull = covariance / (fixed_variance * warped_variance)
                put(match, 0, i, j, k, covariance * pull)
                if len(terms):
                    hold = covariance * pull / warped_variance
                    put(terms, 0, i, j, k, pull)
                    put(terms, 1, i, j, k, hold)
                    put(terms, 2, i, j, k, pull * a - hold * b)


@inlined
def slope_at(fixed: Lanes, warped: Lanes, row: ndarray, k: int, taps: Weights) -> Lanes:
    pull, hold = filtered_along(row, 0, k, taps), filtered_along(row, 1, k, taps)
    return 2 * (fixed * pull - warped * hold - filtered_along(row, 2, k, taps))


@compiled
def slope(
    fixed: ndarray,
    warped: ndarray,
    taps: Weights,
    terms: ndarray,
    out: ndarray,
    plane: ndarray,
    row: ndarray,
    team: Team,
) -> None:
    thread, start, stop = own_slab(team)
    plane, row = plane[thread], row[thread]
    for i in range(start, stop):
        for term in range(TERMS):
            filter_across(terms, term, i, taps, plane, term)
        for j in range(fixed.shape[2]):
            filter_down(plane, j, taps, row)
            for k in range(0, fixed.shape[3], WIDTH):
                put(out, 0, i, j, k, slope_at(at(fixed, 0, i, j, k), at(warped, 0, i, j, k), row, k, taps))
