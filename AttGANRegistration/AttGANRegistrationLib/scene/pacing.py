"""Keeps Slicer's window alive through a change of the scene that has many steps."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import qt
import slicer

_PATIENCE_S = 0.05
_RETRY_MS = 20

_turns: list[float] = []  # for each open block, when Slicer last had a turn


@contextmanager
def paced() -> Iterator[None]:
    """The views are drawn once, at the end. Left alone, Slicer draws each again whenever a step has taken a while."""
    _turns.append(time.monotonic())
    try:
        with slicer.util.RenderBlocker():
            yield
            take_turn()
    finally:
        _turns.pop()


def take_turn() -> None:
    """Between two steps of a `paced` block. Clicks wait for its end, so the user cannot change the scene under it."""
    if _turns and time.monotonic() - _turns[0] > _PATIENCE_S:
        slicer.app.processEvents(qt.QEventLoop.ExcludeUserInputEvents)
        _turns[0] = time.monotonic()


def slabs_of(shape: Sequence[int], most: int) -> list[slice]:
    """Parts of an array's first axis, with about `most` numbers in each."""
    step = max(most // max(math.prod(shape[1:]), 1), 1)
    return [slice(start, min(start + step, shape[0])) for start in range(0, shape[0], step)]


def paced_slabs(shape: Sequence[int], most: int) -> Iterator[slice]:
    """With a turn between two."""
    for slab in slabs_of(shape, most):
        if slab.start:
            take_turn()
        yield slab


def holds_clicks() -> bool:
    return bool(_turns)


def when_settled(action: Callable[[], object]) -> None:
    """For what an event starts, which must not change the scene in the middle of a `paced` block."""
    if holds_clicks():
        qt.QTimer.singleShot(_RETRY_MS, lambda: when_settled(action))
    else:
        action()
