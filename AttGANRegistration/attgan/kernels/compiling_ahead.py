"""On a first run, a second process compiles the loops of the last stages while the first ones are at work.

The two meet only in the cache, so the run compiles whatever it does not find there in time.
"""

from __future__ import annotations

import atexit
import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
import torch

from attgan.images.blocks import shifted_products
from attgan.kernels import caching, kernels_for
from attgan.kernels.bridge import to_array
from attgan.kernels.taps import WINDOW
from attgan.system.interpolation import interpolate
from attgan.system.process import owns_the_process
from attgan.system.threads import usable_cores

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import compile_late_loops; compile_late_loops()"


def start() -> None:
    """Once for each cache. A script's own process starts no other."""
    if owns_the_process() and usable_cores() > 1 and caching.claim("compiled-ahead"):
        with suppress(OSError):
            quiet = subprocess.DEVNULL
            helper = subprocess.Popen(
                [sys.executable, "-c", _START, *sys.path], stdin=quiet, stdout=quiet, stderr=quiet
            )
            atexit.register(helper.wait)
            atexit.register(helper.kill)
            if sys.platform != "win32":  # The run's threads wait for each other, so none may have to wait for this.
                os.setpriority(os.PRIO_PROCESS, helper.pid, 19)


def compile_late_loops() -> None:
    """From the end of a registration backwards, so that the two processes meet once."""
    kernels = kernels_for(torch.device("cpu"))
    shape, matrix = (4, 4, 4), np.eye(4)
    field, image = kernels.zero_field(shape), torch.zeros(shape)
    kernels.assist_numpy()
    interpolate(to_array(field), to_array(field))
    shifted_products(to_array(field), to_array(field), np.zeros((1, 3), int), np.ones(3, int))
    kernels.nearest(shape, field, matrix)
    kernels.invert(field, shape, matrix)
    kernels.nudge_open(field, image[1:, 1:, 1:], 0.5, image > 0, lambda: None)  # as if every cell were flat
    kernels.least_determinant(field)
    kernels.mismatch_slope(field[None], field[None], image[None], field[None])
    kernels.compose(field, field)
    kernels.shift_distances(field, field, (1, 1, 1))
    kernels.patches([field[None]], torch.zeros(1, 16, 3, 2, 2, 2), torch.zeros(1, 16))
    kernels.direction(kernels.difference_pull(field, field, image), 1)
    kernels.correlation(image, image, WINDOW)
    kernels.sample(kernels.for_sampling(field), field)
    kernels.rotate(field, matrix)
    kernels.advance(field, field, WINDOW, torch.zeros(4, *shape), 1, 1)
