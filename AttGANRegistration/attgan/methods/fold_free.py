"""A field without folds, and its inverse. Both stay on their device; only a field that folds goes to the host."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from torch import Tensor

from attgan.geometry import Shape
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.quality.repair import SAFE_JACOBIAN, repair_folds


def invert_field(field: Tensor, shape: Shape, matrix: np.ndarray, kernels: Kernels) -> Tensor:
    return kernels.even_out(kernels.invert(field, shape, matrix), field, matrix)


def without_folds(
    field: Tensor, kernels: Kernels, on_round: Callable[[], None], *, within_slices: bool = False
) -> tuple[Tensor, int]:
    """With the number of voxels that had to move. The field that is given stays as it is."""
    least = kernels.least_determinant(field)
    if least.min() >= SAFE_JACOBIAN:
        return field, 0
    host, given = kernels.on_host(), to_array(field)

    def check(steps: np.ndarray) -> np.ndarray:
        return to_array(host.least_determinant(to_tensor(steps)))

    def blur(stack: np.ndarray, sigma: float) -> np.ndarray:
        sigmas = (0 if within_slices else sigma, sigma, sigma)
        return to_array(host.smooth(to_tensor(stack), [taps.gaussian(it) for it in sigmas]))

    # Nudging is quick and moves little, but can get stuck. Smoothing cannot fail, and has the last word.
    steps = given if within_slices else host.nudge_open(given, to_array(least), SAFE_JACOBIAN, on_round)
    del least
    steps = repair_folds(steps, check, blur, on_round)
    return to_tensor(steps, kernels.device), int(np.count_nonzero((steps != given).any(0)))
