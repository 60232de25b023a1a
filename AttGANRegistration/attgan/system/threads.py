"""Spreads work in numpy and scipy over the cores."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_MOST_THREADS = 8  # the work is short, and bound by memory
_PIECE = 16_000
_THREAD = threading.local()

Task = TypeVar("Task")
Done = TypeVar("Done")


def thread_limit(unless_set: int) -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "")
    return int(limit) if limit.isdecimal() else unless_set


def usable_cores() -> int:
    return max(min(_CORES, thread_limit(_CORES)), 1)


def thread_count() -> int:
    """1 in a thread that shares its work with others already."""
    return 1 if getattr(_THREAD, "is_helper", False) else min(usable_cores(), _MOST_THREADS)


def for_each(
    work: Callable[[Task], Done], tasks: Sequence[Task], tick: Callable[[float], None] = lambda share: None
) -> list[Done]:
    """`work` on each task, in threads. `tick` hears the share that is done in this thread, and may raise to stop."""
    done: list[Done] = []
    pool = _helpers(thread_count())
    try:
        tick(0)
        for result in (pool.map if min(thread_count(), len(tasks)) > 1 else map)(work, tasks):
            done.append(result)
            tick(len(done) / len(tasks))
    finally:
        pool.shutdown(cancel_futures=True)
    return done


@contextmanager
def meanwhile(work: Callable[[], Done]) -> Iterator[Callable[[], Done]]:
    """Does `work` beside the block, if there is a core for it. Gives a function that returns its result, or raises."""
    if thread_count() == 1:
        yield work
        return
    with _helpers(1) as pool:
        yield pool.submit(work).result


def one_ahead(work: Callable[[Task], Done], tasks: Sequence[Task]) -> Iterator[Done]:
    """Like `map`, but each result is made `meanwhile`, as the caller uses the one before."""
    done = work(tasks[0])
    for task in tasks[1:]:
        with meanwhile(partial(work, task)) as following:
            yield done
        done = following()
    yield done


def _helpers(count: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(count, initializer=setattr, initargs=(_THREAD, "is_helper", True))


def in_parts(work: Callable[[slice], None], count: int, least: int) -> None:
    """Call `work` on slices of `range(count)`, each in a thread, if they are about `least` long or longer."""
    parts = min(thread_count(), count // least + 1)
    for_each(work, [slice(count * part // parts, count * (part + 1) // parts) for part in range(parts)])


def piece_by_piece(work: Callable[[slice], object], count: int, least_pieces: int = 2) -> None:
    """`in_parts`, in slices whose intermediates stay in the cache. Nor do their products wake BLAS's threads."""

    def fill(span: slice) -> None:
        for start in range(span.start, span.stop, _PIECE):
            work(slice(start, min(start + _PIECE, span.stop)))

    in_parts(fill, count, least_pieces * _PIECE)
