"""Process-wide settings, which only the entry points may make: the command line and the worker."""

from __future__ import annotations

import atexit
import ctypes
import gc
import os
import platform

_TRIM_THRESHOLD, _MMAP_MAX, _ARENA_MAX = -1, -4, -8  # glibc's mallopt


def tune_process() -> None:
    """Call this before torch is imported."""
    # Torch's threads would spin after each operation, on the cores that the Numba kernels need next.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    # Importing torch makes many objects and no garbage. Python would walk them again and again, and once more at exit.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if platform.system() == "Linux" and hasattr(libc := ctypes.CDLL(None), "mallopt"):
        # Keep freed arrays for the next ones: the system takes longer to clear a page than a kernel takes to fill it.
        for option, value in ((_TRIM_THRESHOLD, 2**31 - 1), (_MMAP_MAX, 0), (_ARENA_MAX, 1)):
            libc.mallopt(option, value)
