"""Runs pairs on a Dask cluster whose machines see the same files."""

from __future__ import annotations

import logging
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from pathlib import Path
from typing import Any

from attgan.batch.processes import Worker, as_they_end
from attgan.batch.task import Failure, Task
from attgan.batch.work import register_pair
from attgan.errors import InputError
from attgan.settings import Settings
from attgan.system.threads import thread_limit

_KEPT_WARM = 20  # seconds
_idle: list[Worker] = []  # in each of Dask's workers


class ClusterRunner:
    def __init__(self, address: str) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("--scheduler needs Dask, which is missing: pip install distributed") from error
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # tracebacks of what is told here in words
        self._address = address
        try:
            self._client = Client(address, set_as_default=False)
        except (OSError, ValueError, RuntimeError, TypeError) as error:
            cause = str(error).partition("\n")[0]
            raise InputError(f"no Dask scheduler can be reached at {address} ({cause})") from error

    def prepare(self, settings: Settings, pairs: Sequence[dict[str, Path]]) -> str:
        threads = sum(self._client.nthreads().values())
        return f"at {self._address}, " + (f"{threads} at a time" if threads else "as soon as a worker joins")

    def run(self, tasks: Sequence[Task], alone: bool) -> Iterator[tuple[Task, Failure | None]]:
        from distributed import KilledWorker

        lost = OSError(f"the scheduler at {self._address} was lost; run again to resume")
        for group in [[task] for task in tasks] if alone else [tasks]:
            if self._client.status != "running":
                raise lost
            futures = {self._client.submit(_register_apart, task, pure=False): task for task in group}
            for future in as_they_end(futures):
                try:
                    failure = future.result()
                except CancelledError as error:
                    raise lost from error
                except KilledWorker:
                    failure = Failure("each of Dask's workers that took this pair died")
                except Exception as error:
                    failure = Failure(f"{type(error).__name__} on the cluster: {error}")
                yield futures[future], failure

    def close(self) -> None:
        self._client.close()


def _register_apart(task: Task) -> Any:
    """Not in Dask's worker itself: Dask would hand a pair that killed it to the next, and kill that too."""
    try:
        worker = _idle.pop()
    except IndexError:
        worker = Worker(thread_limit(unless_set=1))
    answer = worker.call(register_pair, task)
    if worker.alive:
        _idle.append(worker)
        timer = threading.Timer(_KEPT_WARM, _retire, [worker])
        timer.daemon = True
        timer.start()
    return answer


def _retire(worker: Worker) -> None:
    with suppress(ValueError):  # It is at work again.
        _idle.remove(worker)
        worker.stop()
