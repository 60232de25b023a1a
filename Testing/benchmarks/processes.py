"""Timing a whole process, and printing its figures."""

import subprocess
import sys
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[3] / "shared"


def timed(command, folder):
    """Seconds and peak gigabytes of one process. A small launcher starts it, or it would inherit this one's peak."""
    launcher = "import os, subprocess, sys; _, code, use = os.wait4(subprocess.Popen(sys.argv[1:]).pid, 0)"
    launcher += "; print(use.ru_maxrss); sys.exit(bool(code))"
    started = time.perf_counter()
    run = subprocess.run([sys.executable, "-c", launcher, *command], cwd=folder, capture_output=True, text=True)
    if run.returncode:
        sys.exit(run.stderr)
    return {"seconds": time.perf_counter() - started, "gigabytes": int(run.stdout.split()[-1]) * 1024 / 1e9}


def show(label, figures):
    print(f"{label:32}", *(f"{name} {value:<8.4g}" for name, value in figures.items()), flush=True)
