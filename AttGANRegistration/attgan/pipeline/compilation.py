"""Tells the user why a first run is slow."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from attgan.errors import Cancelled
from attgan.job import Progress
from attgan.kernels import Kernels

COMPILING = "{stage} (compiling kernels for this computer; later runs reuse them)"


@contextmanager
def telling_of_compilation(progress: Progress, kernels: Kernels) -> Iterator[Progress]:
    """A progress whose words say so while a stage has to compile."""
    stage = ""
    share = 0.0
    compiling = False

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
