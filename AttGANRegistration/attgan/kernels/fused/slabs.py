"""How a loop is spread over the cores."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch

# Plain threads over slabs, where `parallel=True` would compile several times slower and start a second OpenMP pool.
_POOL = ThreadPoolExecutor(thread_name_prefix="attgan")
_SLABS_PER_THREAD = 4
_WORTH_A_THREAD = 20_000  # voxels


def over_planes(
    loop: Callable[..., None], shape: Sequence[int], *arguments: Any, scratch: Callable[[], tuple[Any, ...]] = tuple
) -> None:
    """Call `loop(*arguments, start, stop)` on slabs of the first axis of `shape`, with as many threads as torch uses.

    A thread takes the next slab when it is free, so one slow core does not hold up the rest.
    Each thread makes its own `scratch`, whose parts go before `start`.
    """
    planes, voxels = shape[0], math.prod(shape)
    threads = max(min(torch.get_num_threads(), planes, voxels // _WORTH_A_THREAD), 1)
    count = 1 if threads == 1 else threads * max(min(_SLABS_PER_THREAD, planes // (16 * threads)), 1)
    slabs = iter(list(itertools.pairwise(planes * slab // count for slab in range(count + 1))))

    def work() -> None:
        own = scratch()
        for start, stop in slabs:
            loop(*arguments, *own, start, stop)

    others = [_POOL.submit(work) for _ in range(threads - 1)]
    try:
        work()
    finally:
        for other in others:
            other.result()
