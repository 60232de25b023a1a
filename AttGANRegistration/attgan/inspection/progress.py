"""Turns a stage's progress into the whole task's."""

from __future__ import annotations

from attgan.job import Progress, Tick


def stage(progress: Progress, name: str, start: float, stop: float) -> Tick:
    """Announce a stage that fills the task from `start` to `stop`. Its tick never goes backwards."""
    reached = 0.0

    def tick(share: float) -> None:
        nonlocal reached
        reached = max(reached, share)
        progress(name, min(start + (stop - start) * reached, stop))

    tick(0)
    return tick
