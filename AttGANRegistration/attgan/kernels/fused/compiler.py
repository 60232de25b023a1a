"""How the loops are compiled and spread over threads."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch

Function = TypeVar("Function", bound=Callable[..., Any])

# Plain threads over slabs, where `parallel=True` would compile several times slower and start a second OpenMP pool.
_POOL = ThreadPoolExecutor(thread_name_prefix="attgan")
_SLABS_PER_THREAD = 5
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # NaN keeps its meaning, so a clamp still catches it


def compiled(function: Function) -> Function:
    return numba.njit(function, cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")


# Numba compiles a function anew for each literal that it is called with; an int64 constant is not a literal.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


def over_planes(loop: Callable[..., None], planes: int, *arguments: Any) -> None:
    """Call `loop(*arguments, start, stop)` on slabs of planes, with as many threads as torch uses.

    A thread takes the next slab when it is free, so one slow core does not hold up the rest.
    """
    threads = min(torch.get_num_threads(), planes)
    count = min(threads * _SLABS_PER_THREAD, max(planes // 8, threads))
    slabs = iter(list(itertools.pairwise(planes * slab // count for slab in range(count + 1))))

    def work() -> None:
        for start, stop in slabs:
            loop(*arguments, start, stop)

    others = [_POOL.submit(work) for _ in range(threads - 1)]
    work()
    for other in others:
        other.result()
