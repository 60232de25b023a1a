"""Memory for the kernels' results. A loop of steps can reuse it, where the system would clear new pages each time."""

from __future__ import annotations

import ctypes
import math
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np

_CACHE_LINE = 16  # values
_WORTH_KEEPING = 30_000  # values; the allocator keeps smaller blocks by itself
_SPARE: ContextVar[dict[int, list[np.ndarray]] | None] = ContextVar("spare", default=None)


def empty(*shape: int) -> np.ndarray:
    if (spare := _SPARE.get()) is None or (size := math.prod(shape)) < _WORTH_KEEPING:
        return np.empty(shape, np.float32)
    blocks = spare.setdefault(size, [])
    block = blocks.pop() if blocks else np.empty(size, np.float32)
    lent = np.frombuffer(block.data, np.float32)  # every view of it, and every tensor, keeps this alive
    weakref.finalize(lent, blocks.append, block)
    return lent.reshape(shape)


def aligned(*shape: int) -> np.ndarray:
    """It starts on a cache line, and is not reused."""
    size = math.prod(shape)
    memory = np.empty(size + _CACHE_LINE, np.float32)
    start = (
        -(ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) // 4) % _CACHE_LINE
    )  # quicker than `memory.ctypes`
    return memory[start : start + size].reshape(shape)


@contextmanager
def reusing_memory() -> Iterator[None]:
    spare: dict[int, list[np.ndarray]] = {}
    token = _SPARE.set(spare)
    try:
        yield
    finally:
        _SPARE.reset(token)
        for blocks in spare.values():
            blocks.clear()
