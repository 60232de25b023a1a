"""A GPU that fails does not end the run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import torch

from attgan.devices import choose_device
from attgan.job import Progress
from attgan.kernels import Kernels, kernels_for
from attgan.stopwatch import telling_of_compilation

Outcome = TypeVar("Outcome")


def on_a_working_device(
    name: str, progress: Progress, work: Callable[[Progress, Kernels, list[str]], Outcome]
) -> Outcome:
    """If the GPU fails, `work` starts again on the CPU, and its list of notices then says so."""
    device, notices = choose_device(name), []
    if device.type == "cuda":
        try:
            return work(progress, kernels_for(device), [])
        except (RuntimeError, AssertionError) as error:  # torch raises either, for a GPU it cannot use
            notices.append(f"The GPU failed, so this ran on the CPU: {str(error).partition(chr(10))[0]}")
        with suppress(RuntimeError):  # some GPU errors make every later call fail
            torch.cuda.empty_cache()
    kernels = kernels_for(torch.device("cpu"))
    with telling_of_compilation(progress, kernels) as told:
        return work(told, kernels, notices)
