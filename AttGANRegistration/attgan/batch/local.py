"""Runs pairs in processes on this machine."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from attgan.batch.processes import Worker, as_they_end
from attgan.batch.task import Failure, Task
from attgan.batch.work import device_for, register_pair
from attgan.errors import InputError
from attgan.io.images.volumes import read_grid
from attgan.settings import Settings
from attgan.system.memory import memory_at_hand
from attgan.system.threads import usable_cores

# Bytes, on the safe side of `pipeline.budget`: a process that is short of memory would coarsen its pair.
_LIBRARIES, _PER_WORKING_VOXEL, _PER_WORKING_VOXEL_UNREFINED, _PER_IMAGE_VOXEL = 0.7e9, 160, 400, 110


def default_jobs(cores: int, memory: float, settings: Settings, image_voxels: int) -> int:
    working = settings.most_voxels * (_PER_WORKING_VOXEL if settings.refine else _PER_WORKING_VOXEL_UNREFINED)
    need = settings.memory * 1e9 or _LIBRARIES + working + _PER_IMAGE_VOXEL * image_voxels
    return max(min(cores, int(0.9 * memory / need)), 1)


def _most_voxels(images: Iterable[Path]) -> int:
    most = 0
    for path in images:
        with suppress(InputError):  # Its pair will tell of it.
            most = max(most, math.prod(read_grid(path).shape))
    return most


class LocalRunner:
    def __init__(self, jobs: int | None) -> None:
        self._cores = usable_cores()
        self._asked = jobs
        self._jobs = jobs or 1
        self._started: list[Worker] = []
        self._idle: list[Worker] = []
        self._lock = threading.Lock()
        self._closed = False

    def prepare(self, settings: Settings, pairs: Sequence[dict[str, Path]]) -> str:
        """Say where the pairs will run. They are all counted, so that a resumed run has the same threads."""
        images = {files[side] for files in pairs for side in ("fixed", "moving")}
        jobs = self._asked or default_jobs(self._cores, memory_at_hand(), settings, _most_voxels(images))
        self._jobs = min(jobs, len(pairs))
        [(_, device)] = self._calls(device_for, [settings], 1)
        if isinstance(device, Failure) and not device.of_input:
            [(_, device)] = self._calls(device_for, [settings], 1)  # a second try, as for a pair
        if isinstance(device, Failure):
            raise (InputError if device.of_input else OSError)(device.cause)
        if device != "cpu" and not self._asked and self._jobs > 1:
            self._jobs = 1
            self._idle.pop().stop()  # The one process gets all the threads.
        return f"on {device}, {self._jobs} at a time"

    def run(self, tasks: Sequence[Task], alone: bool) -> Iterator[tuple[Task, Failure | None]]:
        while alone and self._idle[1:]:
            self._idle.pop().stop()
        return self._calls(register_pair, tasks, 1 if alone else self._jobs)

    def _calls(self, function: Callable[[Any], Any], arguments: Sequence[Any], jobs: int) -> Iterator[tuple[Any, Any]]:
        """Each argument with its answer, as it comes."""
        pool = ThreadPoolExecutor(jobs)
        try:
            futures = {pool.submit(self._call, function, argument): argument for argument in arguments}
            for future in as_they_end(futures):
                yield futures[future], future.result()
        finally:
            pool.shutdown(wait=False, cancel_futures=True)

    def _call(self, function: Callable[[Any], Any], argument: Any) -> Any:
        worker = self._take()
        answer = worker.call(function, argument)
        self._idle.append(worker)
        return answer

    def _take(self) -> Worker:
        with self._lock:
            if self._closed:
                raise OSError("the batch has ended")
            while self._idle:
                if (worker := self._idle.pop()).alive:
                    return worker
            self._started.append(Worker(max(self._cores // self._jobs, 1)))
            return self._started[-1]

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._started:
                self._started.pop().stop()
