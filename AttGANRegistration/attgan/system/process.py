"""Process-wide settings, which only the entry points may make: the command line and the worker."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import NoReturn

from attgan.system.memory import memory_at_hand
from attgan.system.threads import usable_cores

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # for mallopt
_GLIBC = libc if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim") else None
_MOST_FETCHED = 700_000_000  # bytes; more would outlast the import
_is_tuned = False


def tune_process() -> None:
    """Call this before numpy and torch are imported."""
    global _is_tuned
    _is_tuned = True
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ["OMP_WAIT_POLICY"] = "passive"
        # On Linux, torch's threads spin so often before they sleep. Awake, they are a tenth quicker on the whole. But
        # a thread that shares its core spins its turns away, and then holds up the others.
        os.environ.setdefault("GOMP_SPINCOUNT", "30000" if _cores_are_free() else "2000")
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "12")  # numpy's would spin far longer
    # torch.optim ends the run if it cannot make its compiler's cache folder. That is never used, so any folder will do.
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = sys.prefix
    # Importing torch makes many objects and no garbage. Python would walk them again and again, and once more at exit.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)
    if _GLIBC:
        # Keep freed arrays for the next ones: the system takes longer to clear a page than a kernel takes to fill it.
        for option, value in ((_TRIM_THRESHOLD, 2**31 - 1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            _GLIBC.mallopt(option, value)


def _cores_are_free() -> bool:
    """Whether Linux has one for each of our threads just now."""
    with suppress(OSError):
        others = int(Path("/proc/loadavg").read_text().split()[3].split("/")[0]) - 1
        return others + usable_cores() <= (os.cpu_count() or 1)
    return False


def import_without(module: str, optional: str) -> None:
    """As if an `optional` package of the module's were not installed. That can still be imported afterwards."""
    if optional not in sys.modules:
        sys.modules[optional] = None  # type: ignore[assignment]
        try:
            import_module(module)
        finally:
            del sys.modules[optional]


def exit_after(work: Callable[[], int]) -> NoReturn:
    """With the status that it returns. Threads end and exit handlers run, but the modules are not taken apart.

    For torch and Numba, that would take a sixth of a second.
    """
    status = None

    @atexit.register  # before the work's own handlers, so that it runs after them
    def leave() -> None:
        if status is not None:
            for stream in filter(None, (sys.stdout, sys.stderr)):
                stream.flush()
            os._exit(status)

    status = work()
    sys.exit(status)


def owns_the_process() -> bool:
    return _is_tuned


def keeps_freed_memory() -> bool:
    return bool(_is_tuned and _GLIBC)


def fetch_memory_meanwhile(size: int) -> None:
    """Have the system hand over so many bytes now, on a core that would sit idle while torch is imported."""
    if keeps_freed_memory() and "torch" not in sys.modules:
        threading.Thread(target=_fetch, args=(int(min(size, _MOST_FETCHED, memory_at_hand() / 4)),)).start()


def _fetch(size: int) -> None:
    import numpy as np  # not before `tune_process`

    with suppress(MemoryError):  # under a limit on its addresses, the run itself may still fit
        np.ones(size, np.uint8)


def give_back_memory(unless_under: float = 0) -> None:
    """What was kept for later arrays, unless the process holds under so many bytes."""
    if _GLIBC and int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") > unless_under:
        _GLIBC.malloc_trim(0)
