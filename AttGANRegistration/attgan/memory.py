"""How much memory this process may use."""

from __future__ import annotations

import ctypes
import os
import re
import sys
from pathlib import Path


def memory_at_hand() -> float:
    """In bytes, with what the process holds already where the system tells that."""
    if sys.platform == "linux":
        return on_linux(Path("/"))
    if sys.platform == "win32":
        status = (ctypes.c_uint64 * 8)(64)  # MEMORYSTATUSEX: its length and the load, all memory, free memory, ...
        ctypes.windll.kernel32.GlobalMemoryStatusEx(status)
        return status[2]
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2  # macOS compresses, and keeps little free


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
