"""How the loops are compiled and spread over threads."""

from __future__ import annotations

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numba
import numpy as np
import torch

Function = TypeVar("Function", bound=Callable[..., Any])

# Plain threads over slabs, where `parallel=True` would compile several times slower and start a second OpenMP pool.
_POOL = ThreadPoolExecutor(thread_name_prefix="attgan")
_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # NaN keeps its meaning, so a clamp still catches it


def compiled(function: Function) -> Function:
    return numba.njit(function, cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")


# Numba compiles a function anew for each literal that it is called with; an int64 constant is not a literal.
ZERO, ONE = cast(int, np.int64(0)), cast(int, np.int64(1))


def over_planes(loop: Callable[..., None], planes: int, *arguments: Any) -> None:
    """Call `loop(*arguments, start, stop)` on one slab for each of torch's threads."""
    slabs = min(torch.get_num_threads(), planes)
    cuts = [planes * slab // slabs for slab in range(slabs + 1)]
    others = [_POOL.submit(loop, *arguments, cuts[slab], cuts[slab + 1]) for slab in range(1, slabs)]
    loop(*arguments, cuts[0], cuts[1])
    for other in others:
        other.result()
