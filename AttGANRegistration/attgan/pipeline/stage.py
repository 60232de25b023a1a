"""The interface of every stage, and the loop that runs a list of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from attgan.job import Progress, Tick
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings

StateT = TypeVar("StateT")


@dataclass(frozen=True)
class Stage(Generic[StateT]):
    """`run` advances the state, calls its tick with the share that is done, and returns the decisions that it took."""

    name: str  # its key under the report's "seconds"; stages that share one add up
    label: str  # what the user reads
    weight: float  # roughly how long it takes, compared with the others
    run: Callable[[StateT, Tick], list[Decision]]
    reads: tuple[str, ...] = ()  # the large parts of the state that it needs
    wanted: Callable[[Settings], bool] = lambda settings: True


class Trace(NamedTuple):
    decisions: list[Decision]
    seconds: dict[str, float]


def run_stages(stages: Sequence[Stage[StateT]], state: StateT, progress: Progress, large: Sequence[str] = ()) -> Trace:
    """Each of the state's `large` parts is freed as soon as no stage that is still to run reads it."""
    decisions: list[Decision] = []
    seconds: dict[str, float] = defaultdict(float)
    total = sum(stage.weight for stage in stages)
    done = 0.0
    for number, stage in enumerate(stages):
        started = time.perf_counter()
        for part in large:
            if not any(part in later.reads for later in stages[number:]):
                vars(state).pop(part, None)
        tick = _tick_of(stage, done, total, progress)
        tick(0)
        decisions += stage.run(state, tick)
        tick(1)
        done += stage.weight
        seconds[stage.name] += time.perf_counter() - started
    seconds["total"] = sum(seconds.values())
    return Trace(decisions, {name: round(taken, 3) for name, taken in seconds.items()})


def _tick_of(stage: Stage[StateT], done: float, total: float, progress: Progress) -> Tick:
    reached = 0.0

    def tick(share: float) -> None:
        nonlocal reached
        reached = max(reached, share)
        progress(stage.label, (done + stage.weight * reached) / total)

    return tick
