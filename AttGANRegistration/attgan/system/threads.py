"""Spreads work in numpy and scipy over the cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from scipy import ndimage

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MOST_THREADS = 8  # the work is short, and bound by memory

_WORTH_A_THREAD = 10_000  # points


def thread_limit(unless_set: int) -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else unless_set


def usable_cores() -> int:
    return max(min(_CORES, thread_limit(_CORES)), 1)


def thread_count() -> int:
    return min(usable_cores(), _MOST_THREADS)


def in_parts(work: Callable[[slice], None], count: int, least: int) -> None:
    """Call `work` on slices of `range(count)`, each in a thread, if they are about `least` long or longer."""
    parts = min(thread_count(), count // least + 1)
    first, *others = (slice(count * part // parts, count * (part + 1) // parts) for part in range(parts))
    with ThreadPoolExecutor(parts) as pool:
        done = pool.map(work, others)
        work(first)
        list(done)


def interpolate(images: Sequence[np.ndarray] | np.ndarray, indices: np.ndarray, order: int, mode: str) -> np.ndarray:
    """Float64 values [image, ...] at indices [3, ...]. Above order 1, the images hold spline coefficients."""
    flat = indices.reshape(3, -1)
    found = np.empty((len(images), flat.shape[1]))

    def fill(span: slice) -> None:
        for image, out in zip(images, found, strict=True):
            ndimage.map_coordinates(image, flat[:, span], out[span], order, mode, prefilter=False)

    in_parts(fill, flat.shape[1], _WORTH_A_THREAD)
    return found.reshape(len(images), *indices.shape[1:])
