"""Whether the packages that registration needs work, found by using each once. It is run in a process of its own.

`python -m attgan.worker.checkup torch numba` prints each name as it is tried, then the findings as one line of JSON.
"""

from __future__ import annotations

import importlib
import json
import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from attgan.job import Progress

Findings = dict[str, Any]


def examine(names: Sequence[str], progress: Progress) -> Findings:
    """`versions` and `broken` (the reason) by package; the `device` that "auto" takes, its `device_name`, and a
    `gpu_problem` if there is a GPU that cannot compute.

    Each package's name is reported as the stage, so that whoever listens knows which one crashed the process.
    """
    findings: Findings = {"versions": {}, "broken": {}, "device": "cpu", "device_name": "CPU", "gpu_problem": ""}
    for done, name in enumerate(names):
        progress(name, done / len(names))
        try:
            findings["versions"][name] = str(importlib.import_module(name).__version__)
            findings |= _TRIALS[name]() or {}
        except Exception as error:
            findings["broken"][name] = _first_line(error)
    return findings


def ignore_cancel(pulse: Path, _progress: Progress) -> None:
    """A job for the self-test that only killing ends early. It touches `pulse` for as long as its process lives."""
    for _ in range(3000):
        pulse.touch()
        time.sleep(0.02)


def _try_torch() -> Findings:
    import torch

    from attgan.kernels.devices import choose_device

    def compute(device: torch.device) -> None:
        cube = torch.ones((1, 1, 3, 3, 3), device=device)
        torch.nn.functional.conv3d(cube, cube).item()  # a GPU reports its errors only when a value is fetched

    compute(choose_device("cpu"))
    device = choose_device("auto")
    if device.type == "cpu":
        return {}
    try:
        compute(device)
        return {"device": device.type, "device_name": torch.cuda.get_device_name(device)}
    except (RuntimeError, AssertionError) as error:  # the pipeline moves to the CPU on these too
        return {"gpu_problem": _first_line(error)}


def _try_safetensors() -> None:
    from safetensors import safe_open  # noqa: F401


def _try_numba() -> None:
    import numba

    numba.njit(lambda number: number + 1)(1)


def _first_line(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]


_TRIALS = {"torch": _try_torch, "safetensors": _try_safetensors, "numba": _try_numba}

if __name__ == "__main__":
    print(json.dumps(examine(sys.argv[1:], lambda name, _share: print(name, flush=True))))
