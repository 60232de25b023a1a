"""Keeps what ITK's file libraries print off the user's terminal."""

from __future__ import annotations

import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_STDERR = 2
_stderr_lock = threading.Lock()


@contextmanager
def captured_messages() -> Iterator[Callable[[], str]]:
    """Yield a function that returns what has been printed so far.

    ITK's own switch for warnings is not enough: MetaIO, niftilib and HDF5 write straight to the process's stderr,
    and MetaIO gives the cause of a failure only there.
    """
    with _stderr_lock, tempfile.TemporaryFile(buffering=0) as log:

        def printed() -> str:
            log.seek(0)
            return log.read().decode(errors="replace")

        terminal = os.dup(_STDERR)
        try:
            os.dup2(log.fileno(), _STDERR)
            yield printed
        finally:
            os.dup2(terminal, _STDERR)
            os.close(terminal)
