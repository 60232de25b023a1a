"""Worker processes, seen from the process that starts them; and waits for them that Ctrl-C can end.

A `ProcessPoolExecutor` will not do: one death fails all its calls, its processes outlive a killed parent, and a worker
of Dask's may not start one.

On Windows, Ctrl-C interrupts no wait for a lock or a pipe.
"""

from __future__ import annotations

import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from attgan.batch.task import Failure

# Ctrl-C reaches every process of a terminal, and is the parent's to handle.
_START = """import sys; sys.path[:] = sys.argv[1:]
import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)
from attgan.batch.serving import serve; serve()"""
_KILLED = -9

_SECONDS = 0.2


class Worker:
    """Does one call at a time, and stays warm between them."""

    def __init__(self, threads: int) -> None:
        limits = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads))
        self._process = subprocess.Popen(
            [sys.executable, "-c", _START, *sys.path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | limits,
        )

    @property
    def alive(self) -> bool:
        return self._process.poll() is None

    def call(self, function: Callable[..., Any], *arguments: Any) -> Any:
        """What the function returns, or a `Failure`. One that is not the input's fault ends the process."""
        assert self._process.stdin
        assert self._process.stdout
        try:
            pickle.dump((function, arguments), self._process.stdin)
            self._process.stdin.flush()
            answer = pickle.load(self._process.stdout)
        except (OSError, EOFError, ValueError, pickle.UnpicklingError):
            self.stop()
            status = self._process.returncode
            how = "was killed, perhaps for lack of memory" if status == _KILLED else f"ended with the status {status}"
            return Failure(f"the worker process {how}")
        if isinstance(answer, Failure) and not answer.of_input:
            self.stop()
        return answer

    def stop(self) -> None:
        self._process.kill()
        self._process.wait()
        for pipe in filter(None, (self._process.stdin, self._process.stdout)):
            with suppress(OSError):
                pipe.close()


def as_they_end(futures: Collection[Any]) -> Iterator[Any]:
    """Takes Python's futures and Dask's."""
    ended: SimpleQueue[Any] = SimpleQueue()
    for future in futures:
        future.add_done_callback(ended.put)
    left = len(futures)
    while left:
        try:
            future = ended.get(timeout=_SECONDS)
        except Empty:
            continue
        left -= 1
        yield future
