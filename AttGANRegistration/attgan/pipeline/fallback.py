"""Neither a GPU nor a Numba that fails ends the run: the work starts again without it, and its notices say so."""

from __future__ import annotations

import re
import traceback
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import TypeVar

import torch

from attgan.errors import NumbaFailure
from attgan.job import Progress
from attgan.kernels import Kernels, kernels_for, torch_kernels_for
from attgan.kernels.devices import choose_device
from attgan.pipeline.compilation import telling_of_compilation

Outcome = TypeVar("Outcome")
Work = Callable[[Progress, Kernels, list[str]], Outcome]
_SO = ", so this ran on the"


@contextmanager
def _apart_from_the_caller() -> Iterator[None]:
    """Whatever state a script has put torch in. Making a network would also draw from its random numbers."""
    theirs = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        with torch.random.fork_rng(devices=[]), torch.inference_mode(False):
            yield
    finally:
        torch.set_default_dtype(theirs)


@_apart_from_the_caller()
def on_a_working_device(name: str, progress: Progress, work: Work[Outcome]) -> Outcome:
    device = choose_device(name)
    notices = []
    if device.type == "cuda":
        try:
            return on_working_kernels(device, progress, work)
        except (RuntimeError, AssertionError) as error:  # torch raises either, for a GPU it cannot use
            notices.append(f"The GPU failed{_SO} CPU: {_first_line(error)}")
        with suppress(RuntimeError):  # some GPU errors make every later call fail
            torch.cuda.empty_cache()
    return on_working_kernels(torch.device("cpu"), progress, work, notices)


def on_working_kernels(
    device: torch.device, progress: Progress, work: Work[Outcome], notices: Sequence[str] = ()
) -> Outcome:
    """It starts again, rather than going on, because the torch kernels need more memory than was planned for."""
    choose = kernels_for
    of_numba = list[str]()
    while True:
        try:
            kernels = choose(device)
            kernels.assist_numpy()
            with telling_of_compilation(progress, kernels) as told:
                return work(told, kernels, [*notices, *of_numba])
        except NumbaFailure as failure:  # in training it may be another process's, and so come a second time
            cause = failure.__cause__ or failure
            choose = torch_kernels_for
            of_numba = of_numba or [_notice_of(cause)]
            for error in (failure, cause):  # the compiler keeps its errors, and they the arrays of this attempt
                traceback.clear_frames(error.__traceback__)


def of_fallbacks(notices: Sequence[str]) -> list[str]:
    """Those of a report's notices that were made here."""
    return [notice for notice in notices if _SO in notice]


def _notice_of(error: BaseException) -> str:
    if isinstance(error, ModuleNotFoundError) and error.name == "numba":
        return f"Numba is not installed{_SO} slower torch kernels."
    if isinstance(error, NumbaFailure):
        return f"Numba failed in another process{_SO} slower torch kernels."
    # Only up to any path: a report gets passed on, and a path names its owner.
    reason = re.split(r"\S*[/\\]", f"{type(error).__name__}: {_first_line(error)}")[0].rstrip(" :.")
    return f"Numba failed{_SO} slower torch kernels ({reason})."


def _first_line(error: BaseException) -> str:
    return str(error).strip().partition("\n")[0]
