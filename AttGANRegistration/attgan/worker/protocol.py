"""The files through which Slicer and the worker pass one job.

They are pickles, written and read only by these two processes, in a private folder that lives as long as the job does.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from attgan.job import Progress

_ALIGNMENT = 64  # bytes
_PIECE = 1 << 23  # bytes

Job = Callable[[Progress], Any]
"""A `functools.partial` of a function that the worker can import, such as those of `attgan.tasks`."""


def write_request(folder: Path, job: Job, pause: Callable[[], None] = lambda: None) -> None:
    """`pause` is called between the pieces of a large one."""
    _store(folder / "request", job, pause)


def read_request(folder: Path) -> Job:
    return _load(folder / "request")


def write_result(folder: Path, result: Any) -> None:
    _store(folder / "result", result)


def read_result(folder: Path) -> Any:
    return _load(folder / "result")


def request_cancel(folder: Path) -> None:
    """Ask the worker to drop this job at its next progress step."""
    (folder / "cancel").touch()


def cancel_requested(folder: Path) -> bool:
    """A job whose folder is gone has nobody waiting for it either."""
    return (folder / "cancel").exists() or not folder.exists()


def _store(path: Path, content: Any, pause: Callable[[], None] = lambda: None) -> None:
    """The arrays' memory, as it is, and then the pickle that says where each lies."""
    buffers: list[pickle.PickleBuffer] = []
    rest = pickle.dumps(content, protocol=5, buffer_callback=buffers.append)
    spans = []
    with path.with_suffix(".arrays").open("wb") as file:
        for buffer in buffers:
            file.write(bytes(-file.tell() % _ALIGNMENT))
            memory = buffer.raw()
            spans.append((file.tell(), len(memory)))
            for start in range(0, len(memory), _PIECE):
                if file.write(memory[start : start + _PIECE]) == _PIECE:
                    pause()
        file.write(b"\0")  # an empty file cannot be mapped
    path.write_bytes(pickle.dumps((rest, spans)))


def _load(path: Path) -> Any:
    rest, spans = pickle.loads(path.read_bytes())
    arrays = path.with_suffix(".arrays")
    # Mapping spares a copy of every volume, but Windows could not delete the job's folder while an array lives.
    memory = np.fromfile(arrays, np.uint8) if os.name == "nt" else np.asarray(np.memmap(arrays, mode="c"))
    return pickle.loads(rest, buffers=[memory[start : start + size] for start, size in spans])
