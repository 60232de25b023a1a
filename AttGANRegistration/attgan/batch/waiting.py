"""Waits that Ctrl-C can end. On Windows it interrupts no wait for a lock or a pipe."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from queue import Empty, SimpleQueue
from typing import Any

_SECONDS = 0.2


def as_they_end(futures: Collection[Any]) -> Iterator[Any]:
    """Takes Python's futures and Dask's."""
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    while left:
        try:
            future = ended.get(timeout=_SECONDS)
        except Empty:
            continue
        left -= 1
        yield future
