"""The loops that `compiling_ahead` has a second process compile."""

from __future__ import annotations

import numpy as np
import torch

from attgan.images.blocks import shifted_products
from attgan.kernels import kernels_for
from attgan.kernels.bridge import to_array
from attgan.kernels.taps import WINDOW
from attgan.system.interpolation import interpolate


def compile_them() -> None:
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
    kernels.rotate(field, matrix)
    kernels.advance(field, field, WINDOW, torch.zeros(4, *shape), 1, 1)
