"""A GPU that fails does not end the run."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

import torch

from attgan.devices import choose_device
from attgan.kernels import Kernels, kernels_for

Outcome = TypeVar("Outcome")


def on_a_working_device(name: str, work: Callable[[Kernels, list[str]], Outcome]) -> Outcome:
    """If the GPU fails, `work` starts again on the CPU, and its list of notices then says so."""
    device, notices = choose_device(name), []
    if device.type == "cuda":
        try:
            return work(kernels_for(device), [])
        except (RuntimeError, AssertionError) as error:  # torch raises either, for a GPU it cannot use
            notices.append(f"The GPU failed, so this ran on the CPU: {str(error).partition(chr(10))[0]}")
        with suppress(RuntimeError):  # some GPU errors make every later call fail
            torch.cuda.empty_cache()
    return work(kernels_for(torch.device("cpu")), notices)
