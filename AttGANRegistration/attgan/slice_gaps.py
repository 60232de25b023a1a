"""Slices that are unevenly spaced: which gaps are missing slices, and the even stack that the others give."""

from __future__ import annotations

import math
from itertools import product

import numpy as np

_ALIKE_SHARE = 0.05
_WIDER = 1.25  # A missing slice doubles a gap, or widens it by half where the spacing doubles.
_LEAST_AT_END, _LEAST_WITHIN = 3, 4  # wide gaps in a row that are a spacing of their own
_ROUNDING = 0.1  # slices


def missing_slices(gaps: np.ndarray) -> list[int]:
    """The gaps in short stretches that are wider than the gaps beside them."""
    found: set[int] = set()
    for start, length in product(range(len(gaps)), range(1, _LEAST_WITHIN)):
        stop = start + length
        beside = [gaps[place] for place in (start - 1, stop) if 0 <= place < len(gaps)]
        is_short = length < (_LEAST_WITHIN if len(beside) == 2 else _LEAST_AT_END)
        if beside and is_short and stop <= len(gaps) and gaps[start:stop].min() > _WIDER * max(beside):
            found.update(range(start, stop))
    return sorted(found)


def missing_frames(gaps: np.ndarray) -> list[int]:
    """As `missing_slices`, for a file that lists all its frames: there, only one gap in an even stack is suspect."""
    wider = np.flatnonzero(gaps > (1 + _ALIKE_SHARE) * gaps.min())
    return missing_slices(gaps) if len(wider) == 1 else []


def even_count(gaps: np.ndarray) -> int:
    """How many slices span the stack at its finest spacing. The one gap where two blocks meet is no spacing."""
    repeated = gaps[1:][np.abs(np.diff(gaps)) <= _ALIKE_SHARE * gaps[1:]]
    finest = repeated[repeated <= (1 + _ALIKE_SHARE) * repeated.min()].mean() if repeated.size else gaps.min()
    return max(math.ceil(gaps.sum() / finest - _ROUNDING), len(gaps)) + 1


def evenly_spaced(slices: np.ndarray, gaps: np.ndarray, count: int, is_labels: bool) -> np.ndarray:
    """From the first slice to the last. An image is linear between its slices, and labels take the nearest one."""
    heights = np.concatenate([[0], np.cumsum(gaps)])
    places = np.interp(np.linspace(0, heights[-1], count), heights, np.arange(len(slices))).round(4)
    if is_labels:
        return slices[(places + 0.5).astype(int)]
    even = np.empty((count, *slices.shape[1:]), slices.dtype)
    for number, place in enumerate(places):
        share = np.float64(place % 1)
        plane = (1 - share) * slices[math.floor(place)].astype(float) + share * slices[math.ceil(place)]
        even[number] = plane if even.dtype.kind == "f" else np.rint(plane)
    return even
