"""Separable filters and local correlation. They work a plane at a time, so that intermediates stay in the cache.

A plane is handled as one flat run of memory: the compiler vectorises a long loop far better than many short rows.
"""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.compiler import ONE, ZERO, compiled


@compiled
def _copy(out: ndarray, source: ndarray) -> None:
    for n in range(out.size):
        out[n] = source[n]


@compiled
def _add_three(out: ndarray, a: ndarray, b: ndarray, c: ndarray, inner: float32, outer: float32, keep: bool) -> None:
    if keep:
        for n in range(out.size):
            out[n] += outer * (a[n] + c[n])
    else:
        for n in range(out.size):
            out[n] = inner * b[n] + outer * (a[n] + c[n])


@compiled
def _filter_run(out: ndarray, source: ndarray, centre: int, stride: int, low: int, high: int, taps: ndarray) -> None:
    """Filter with symmetric taps around `source[centre:]`, reaching no further than the offsets `low` and `high`."""
    radius = taps.size // 2
    if radius == 0:
        _copy(out, source[centre:])
    for reach in range(1, radius + 1):
        before, after = source[max(centre - reach * stride, low) :], source[min(centre + reach * stride, high) :]
        _add_three(out, before, source[centre:], after, taps[radius], taps[radius + reach], reach > 1)


@compiled
def _filter_across(out: ndarray, volume: ndarray, i: int, taps: ndarray) -> None:
    _filter_run(out, volume, i * out.size, out.size, ZERO, volume.size - out.size, taps)


@compiled
def _scratch(rows: int, columns: int, row_taps: ndarray, column_taps: ndarray) -> ndarray:
    return np.zeros((2, (rows + row_taps.size) * (columns + column_taps.size)), float32)


@compiled
def _filter_within(plane: ndarray, columns: int, row_taps: ndarray, column_taps: ndarray, scratch: ndarray) -> None:
    rows, top, left = plane.size // columns, row_taps.size // 2, column_taps.size // 2
    width, padded, half_done = columns + 2 * left, scratch[0], scratch[1]
    for j in range(rows + 2 * top):
        source, row = plane[min(max(j - top, 0), rows - 1) * columns :], padded[j * width :]
        _copy(row[left : left + columns], source)
        for k in range(left):
            row[k] = source[0]
            row[left + columns + k] = source[columns - 1]
    _filter_run(half_done[: rows * width], padded, top * width, width, ZERO, padded.size, row_taps)
    _filter_run(padded[: rows * width], half_done, left, ONE, ZERO, padded.size, column_taps)
    for j in range(rows):
        _copy(plane[j * columns : (j + 1) * columns], padded[j * width :])


@compiled
def smooth(stack: ndarray, taps0: ndarray, taps1: ndarray, taps2: ndarray, out: ndarray, start: int, stop: int) -> None:
    channels, _, rows, columns = stack.shape
    scratch = _scratch(rows, columns, taps1, taps2)
    for channel in range(channels):
        for i in range(start, stop):
            plane = out[channel, i].ravel()
            _filter_across(plane, stack[channel].ravel(), i, taps0)
            _filter_within(plane, columns, taps1, taps2, scratch)


@compiled
def _add_product(out: ndarray, a: ndarray, b: ndarray, weight: float32, keep: bool) -> None:
    if keep:
        for n in range(out.size):
            out[n] += weight * a[n] * b[n]
    else:
        for n in range(out.size):
            out[n] = weight * a[n] * b[n]


@compiled
def correlation_terms(
    fixed: ndarray,
    warped: ndarray,
    taps: ndarray,
    floor: float32,
    offset: float32,
    match: ndarray,
    terms: ndarray,
    start: int,
    stop: int,
) -> None:
    planes, rows, columns = fixed.shape
    scratch, moments = _scratch(rows, columns, taps, taps), np.zeros((5, rows * columns), float32)
    fixed_mean, warped_mean, fixed_square, warped_square, product = (
        moments[0], moments[1], moments[2], moments[3], moments[4],
    )  # fmt: skip
    for i in range(start, stop):
        _filter_across(fixed_mean, fixed.ravel(), i, taps)
        _filter_across(warped_mean, warped.ravel(), i, taps)
        for tap in range(taps.size):
            near = min(max(i + tap - taps.size // 2, 0), planes - 1)
            f, w = fixed[near].ravel(), warped[near].ravel()
            _add_product(fixed_square, f, f, taps[tap], tap > 0)
            _add_product(warped_square, w, w, taps[tap], tap > 0)
            _add_product(product, f, w, taps[tap], tap > 0)
        for moment in range(5):
            _filter_within(moments[moment], columns, taps, taps, scratch)
        matches, pull, hold, rest = match[i].ravel(), terms[0, i].ravel(), terms[1, i].ravel(), terms[2, i].ravel()
        # Three short loops: with too many arrays in one, the compiler gives up on vectorising it.
        for n in range(product.size):
            product[n] += offset - fixed_mean[n] * warped_mean[n]
            fixed_square[n] += floor - fixed_mean[n] * fixed_mean[n]
            warped_square[n] += floor - warped_mean[n] * warped_mean[n]
        for n in range(product.size):
            ratio = product[n] / (fixed_square[n] * warped_square[n])
            pull[n] = ratio
            matches[n] = product[n] * ratio
        for n in range(product.size):
            ratio = matches[n] / warped_square[n]
            hold[n] = ratio
            rest[n] = pull[n] * fixed_mean[n] - ratio * warped_mean[n]


@compiled
def correlation_slope(
    fixed: ndarray, warped: ndarray, taps: ndarray, terms: ndarray, out: ndarray, start: int, stop: int
) -> None:
    _, rows, columns = fixed.shape
    scratch, means = _scratch(rows, columns, taps, taps), np.zeros((3, rows * columns), float32)
    pull, hold, rest = means[0], means[1], means[2]
    for i in range(start, stop):
        for term in range(3):
            _filter_across(means[term], terms[term].ravel(), i, taps)
            _filter_within(means[term], columns, taps, taps, scratch)
        f, w, slope = fixed[i].ravel(), warped[i].ravel(), out[i].ravel()
        for n in range(slope.size):
            slope[n] = float32(2) * (f[n] * pull[n] - w[n] * hold[n] - rest[n])
