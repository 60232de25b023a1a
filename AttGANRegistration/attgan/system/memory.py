"""How much memory this process may use."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from pathlib import Path
from typing import Any

if sys.platform == "linux":  # now, since it cannot be loaded once memory has run out
    import resource


def memory_at_hand() -> float:
    """In bytes, with what the process holds already: a budget counts the libraries and the images itself."""
    if sys.platform == "linux":
        return on_linux(Path("/"))
    if sys.platform == "win32":
        return on_windows(ctypes.windll.kernel32)
    # macOS compresses, and keeps little free. This share does not shrink as the process grows.
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2


def has_address_limit() -> bool:
    """Whether `ulimit -v` or `ulimit -d` is set."""
    if sys.platform != "linux":
        return False
    return any(resource.getrlimit(it)[0] != resource.RLIM_INFINITY for it in (resource.RLIMIT_AS, resource.RLIMIT_DATA))


def on_windows(kernel32: Any) -> float:
    status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its length and the load, all memory, free memory, ...
    kernel32.GlobalMemoryStatusEx(status)
    own = (ctypes.c_uint64 * 9)(72)  # PROCESS_MEMORY_COUNTERS: its length and the faults, the peak, the working set...
    kernel32.K32GetProcessMemoryInfo(ctypes.c_void_p(-1), own, ctypes.sizeof(own))  # -1 is this process
    return status[2] + own[2]


def on_linux(root: Path) -> float:
    """A container or a cluster's job has a limit of its own, which the machine's figures do not show."""
    figures = "".join((root / "proc" / name).read_text(errors="replace") for name in ("meminfo", "self/status"))
    limits = [1024 * sum(map(int, re.findall(r"(?m)^(?:MemAvailable|VmRSS):\s*(\d+)", figures)))]
    groups = root / "proc/self/cgroup"
    for kind, group in re.findall(r"(?m)^\d+:(|memory):/(.*)", groups.read_text() if groups.exists() else ""):
        for folder in (Path(group), *Path(group).parents):
            file = root / "sys/fs/cgroup" / kind / folder / ("memory.limit_in_bytes" if kind else "memory.max")
            if os.access(file, os.R_OK) and (limit := file.read_text().strip()).isdigit():
                limits.append(int(limit))
    return min(limits)
