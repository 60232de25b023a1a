"""On a first run, a second process compiles the loops of the last stages while the first ones are at work.

The two meet only in the cache, so the run compiles whatever it does not find there in time.
"""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
from contextlib import suppress

from attgan.system.process import owns_the_process
from attgan.system.threads import usable_cores

_START = "import sys; sys.path[:] = sys.argv[1:]; from attgan.kernels import late_loops; late_loops.compile_them()"


def start() -> None:
    """Once for each cache, and best before torch is imported. A script's own process starts no other."""
    if owns_the_process() and usable_cores() > 1 and _is_the_first():
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(
                [sys.executable, "-c", _START, *sys.path], stdin=quiet, stdout=quiet, stderr=quiet
            )
            atexit.register(helper.wait)
            atexit.register(helper.kill)
            _give_way(helper.pid)


def _give_way(process: int) -> None:
    """The run's threads wait for each other, so none may have to wait for this."""
    if sys.platform == "linux":  # With only a low priority, two of them would still be put on one core.
        os.sched_setscheduler(process, os.SCHED_IDLE, os.sched_param(0))
    elif sys.platform != "win32":
        os.setpriority(os.PRIO_PROCESS, process, 19)


def _is_the_first() -> bool:
    try:
        from attgan.kernels.caching import claim
    except Exception:  # Numba is absent or broken, which the run will tell
        return False
    return claim("compiled-ahead")
