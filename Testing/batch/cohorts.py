"""Small cohorts whose sizes are known, and ways to run and to read a batch."""

import csv
import json
import subprocess
import sys
import time

import numpy as np
import psutil

from attgan import io
from engine.scenes import make_grid, picture

GRID = make_grid(np.eye(3), (2, 2, 2), width=56)
QUICK = ("--method", "rigid", "--device", "cpu")
PATIENCE = 300  # seconds; it only ends a test that would hang


def save_subject(path, scale=1.0, grid=GRID, shift=0.0, labels=None):
    """The phantom, `scale` times as wide."""
    image, label_map = picture(grid, lambda points: (points - shift) / scale)
    io.write_volume(image, path)
    if labels:
        io.write_volume(label_map, labels)
    return label_map


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["ID"]: row for row in csv.DictReader(file)}


def statuses(out):
    return {name: row["Status"] for name, row in rows(out / "summary.csv").items()}


def is_whole(folder):
    return sorted(json.loads((folder / "report.json").read_text())["files"]) == sorted(p.name for p in folder.iterdir())


def start(*arguments, **options):
    command = [sys.executable, "-m", "attgan", "batch", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def has_ended(process):
    try:
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
