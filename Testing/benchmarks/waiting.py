"""How long the Slicer application's thread is held by each of the panel's actions, and how long the first Apply takes.

Usage: Slicer --testing --additional-module-paths AttGANRegistration --python-script Testing/benchmarks/waiting.py \
    FIXED MOVING MOVING_LABELS [SECONDS_OF_CHOOSING]

Each row has the longest wait of the window and of a click, by the clock and in CPU time of the thread; then the whole
action by the clock, and in CPU time of the worker. Set NUMBA_CACHE_DIR to an empty folder to start as newly installed.
"""

import os
import sys
import time
import traceback
from pathlib import Path

import numpy as np
import qt
import slicer

from AttGANRegistrationLib.scene import pacing

BEAT_MS = 5
AFTERMATH_S = 1.0  # in which the views draw what an action has changed


class Stopwatch:
    """The longest gaps between the beats of a timer, in seconds of the clock and of this thread's CPU time."""

    def __init__(self):
        self._timer = qt.QTimer()
        self._timer.connect("timeout()", self._beat)
        self._timer.start(BEAT_MS)
        self.reset()

    def reset(self):
        self._last_turn = self._last_free = now()
        self.window = self.clicks = np.zeros(2)

    def _beat(self):
        beat = now()
        self.window = np.maximum(self.window, beat - self._last_turn)
        self._last_turn = beat
        if not pacing.holds_clicks():
            self.clicks = np.maximum(self.clicks, beat - self._last_free)
            self._last_free = beat


def now():
    return np.array([time.perf_counter(), time.thread_time()])


def worker_seconds():
    """Its CPU time so far. Only Linux tells."""
    stat = Path(f"/proc/{module.logic.worker.pid}/stat")
    return sum(map(int, stat.read_text().split()[13:15])) / os.sysconf("SC_CLK_TCK") if stat.exists() else 0


def idle(seconds):
    loop = qt.QEventLoop()
    qt.QTimer.singleShot(round(1000 * seconds), loop.quit)
    loop.exec_()


def measure(name, action):
    watch.reset()
    started, worked = time.perf_counter(), worker_seconds()
    action()
    while ui.cancelButton.enabled:
        idle(0.02)
    seconds = time.perf_counter() - started
    idle(AFTERMATH_S)
    row = (*watch.window, *watch.clicks, seconds, worker_seconds() - worked)
    figures = "".join(f"{figure:10.2f}" for figure in row)
    print(f"{name:24}{figures}  {ui.statusLabel.text}", file=sys.__stdout__, flush=True)


def carry(node):
    ui.carriedSelector.setCurrentNode(node)
    ui.carryToFixedButton.click()


def main(fixed_file, moving_file, labels_file, choosing="30"):
    fixed, moving = map(slicer.util.loadVolume, (fixed_file, moving_file))
    labels = slicer.util.loadLabelVolume(labels_file, {"show": False})
    idle(AFTERMATH_S)

    def choose():
        ui.fixedSelector.setCurrentNode(fixed)
        ui.movingSelector.setCurrentNode(moving)
        ui.movingLabelsSelector.setCurrentNode(labels)
        idle(float(choosing))

    def inspect():
        ui.inspectedSelector.setCurrentNode(module.logic.results()[0].transform)
        ui.inspectButton.click()

    headings = ("window", "its CPU", "clicks", "its CPU", "in all", "worker")
    print(" " * 24 + "".join(f"{heading:>10}" for heading in headings), file=sys.__stdout__)
    measure("Choosing", choose)
    measure("First Apply", ui.applyButton.click)
    measure("Second Apply", ui.applyButton.click)
    measure("Coronal", ui.coronalButton.click)
    for mode in ("sideBySide", "overlay", "checkerboard", "difference", "off"):
        measure(f"Compare: {mode}", getattr(ui, f"{mode}CompareButton").click)
    measure("Likely error", ui.likelyErrorButton.click)
    measure("Plot", lambda: module.logic.showPlot(module.logic.results()[-1]))
    measure("Review again", ui.axialButton.click)
    measure("Carry a volume", lambda: carry(moving))
    measure("Carry a label map", lambda: carry(labels))
    measure("Inspect", inspect)


if __name__ == "__main__":
    try:
        slicer.util.selectModule("AttGANRegistration")
        module = slicer.util.getModuleWidget("AttGANRegistration")
        ui = module.ui
        watch = Stopwatch()
        main(*sys.argv[1:])
    except Exception:
        traceback.print_exc(file=sys.__stderr__)
        slicer.util.exit(1)
    else:
        slicer.util.exit()
