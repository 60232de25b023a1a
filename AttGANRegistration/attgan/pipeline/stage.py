"""The interface of every stage, and the loop that runs a list of them."""

from __future__ import annotations

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from attgan.job import Progress, Tick
from attgan.pipeline.decisions.decision import Decision
from attgan.settings import Settings
from attgan.system.process import give_back_memory

StateT = TypeVar("StateT")
_LARGE_PROCESS = 2e9  # bytes


@dataclass(frozen=True)
class Stage(Generic[StateT]):
    """`run` advances the state, calls its tick with the share that is done, and returns the decisions that it took."""

    name: str  # its key under the report's "seconds"; stages that share one add up
    label: str  # what the user reads
    weight: float  # roughly how long it takes, compared with the others
    run: Callable[[StateT, Tick], list[Decision]]
    reads: tuple[str, ...] = ()  # the large parts of the state that it needs
    wanted: Callable[[Settings], bool] = lambda settings: True
    per_megavoxel: float = 0  # more weight, if it works on the image's own voxels and not on the working grid


@dataclass
class Trace:
    """What a run has decided so far, how long that took, and the share of it that is done."""

    decisions: list[Decision] = field(default_factory=list)
    taken: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    done: float = 0.0
    megavoxels: float = 0.0  # of the image

    @property
    def seconds(self) -> dict[str, float]:
        return {name: round(taken, 3) for name, taken in {**self.taken, "total": sum(self.taken.values())}.items()}


def run_stages(
    stages: Sequence[Stage[StateT]],
    state: StateT,
    progress: Progress,
    large: Sequence[str] = (),
    trace: Trace | None = None,
    until: Stage[StateT] | None = None,
) -> Trace:
    """Each of the state's `large` parts is freed as soon as no stage that is still to run reads it.

    The run pauses before the stage `until`. It goes on, with these stages or others, when it is given its `trace`.
    """
    trace = trace or Trace()
    weights = [stage.weight + stage.per_megavoxel * trace.megavoxels for stage in stages]
    share_of_a_weight = (1 - trace.done) / sum(weights)
    for number, stage in enumerate(stages):
        started = time.perf_counter()
        for part in large:
            if not any(part in later.reads for later in stages[number:]):
                vars(state).pop(part, None)
        give_back_memory(unless_under=_LARGE_PROCESS)  # the next stage's arrays may not fit the gaps
        if stage is until:
            break
        end = 1.0 if number == len(stages) - 1 else trace.done + weights[number] * share_of_a_weight
        tick = _tick_of(stage, trace.done, end, progress)
        tick(0)
        trace.decisions += stage.run(state, tick)
        tick(1)
        trace.done = end
        trace.taken[stage.name] += time.perf_counter() - started
    return trace


def _tick_of(stage: Stage[StateT], start: float, end: float, progress: Progress) -> Tick:
    reached = 0.0

    def tick(share: float) -> None:
        nonlocal reached
        reached = max(reached, share)
        progress(stage.label, min(start + reached * (end - start), end))

    return tick
