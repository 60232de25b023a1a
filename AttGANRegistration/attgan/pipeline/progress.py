"""Times the stages of a run, and turns their progress into the whole run's."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from attgan.errors import Cancelled
from attgan.job import Progress
from attgan.kernels import Kernels

# For each stage: what the user reads, and roughly how long it takes compared with the others.
_STAGES = {
    "prepare": ("Preparing the images", 4),
    "rigid": ("Rigid alignment", 3),
    "affine": ("Affine alignment", 6),
    "metric": ("Comparing the contrasts", 1),
    "generator": ("Attentional generator", 12),
    "fcnet": ("Fitting FCNet", 60),
    "refine": ("Refining", 50),
    "both ways": ("Aligning in both directions", 12),
    "symmetric": ("Matching half way between the scans", 70),
    "finish": ("Checking folds and inverting", 15),
    "outputs": ("Warping and measuring", 10),
}
COMPILING = "{stage} (compiling kernels for this computer; later runs reuse them)"


@contextmanager
def telling_of_compilation(progress: Progress, kernels: Kernels) -> Iterator[Progress]:
    """A progress whose words say so while a stage has to compile."""
    stage, share, compiling = "", 0.0, False

    def tell(new_stage: str, new_share: float) -> None:
        nonlocal stage, share, compiling
        stage, share, compiling = new_stage, new_share, compiling and new_stage == stage
        progress(COMPILING.format(stage=stage) if compiling else stage, share)

    def announce() -> None:
        nonlocal compiling
        if not compiling:
            compiling = True
            with suppress(Cancelled):  # not in the middle of the compiler; the next step asks again
                tell(stage, share)

    with kernels.announcing_compilation(announce):
        yield tell


class Stopwatch:
    def __init__(self, planned: list[str], progress: Progress) -> None:
        self._progress, self._started = progress, time.perf_counter()
        self._total, self._done = sum(_STAGES[name][1] for name in planned), 0
        self._seconds: dict[str, float] = {}

    @contextmanager
    def stage(self, name: str) -> Iterator[Callable[[float], None]]:
        (label, weight), started, reached = _STAGES[name], time.perf_counter(), 0.0

        def tick(share: float) -> None:
            nonlocal reached
            reached = max(reached, share)
            self._progress(label, (self._done + weight * reached) / self._total)

        tick(0)
        yield tick
        tick(1)
        self._done += weight
        self._seconds[name] = round(time.perf_counter() - started, 3)

    def seconds(self) -> dict[str, float]:
        return {**self._seconds, "total": round(time.perf_counter() - self._started, 3)}
