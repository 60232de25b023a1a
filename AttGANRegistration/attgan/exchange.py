"""The files through which Slicer and the worker pass one job.

They are pickles, written and read only by these two processes, in a private folder that lives as long as the job does.
"""

from __future__ import annotations

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

from attgan.job import Progress

Job = Callable[[Progress], Any]
"""A `functools.partial` of a function that the worker can import, such as those of `attgan.tasks`."""


def write_request(folder: Path, job: Job) -> None:
    _store(folder / "request", job)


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


def _store(path: Path, content: Any) -> None:
    with path.open("wb") as file:
        pickle.dump(content, file, protocol=5)  # writes arrays without copying them


def _load(path: Path) -> Any:
    with path.open("rb") as file:
        return pickle.load(file)
