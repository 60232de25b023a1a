"""A field freed of folds, on its device. Only folds that resist nudging, or lie within slices, go to the host."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.twisting import least_within_cells, untwisted
from attgan.transforms.fold_repair import SAFE_JACOBIAN, repair_folds


def without_folds(
    field: Tensor,
    kernels: Kernels,
    on_round: Callable[[], None],
    *,
    within_slices: bool = False,
    strides: Sequence[int] = (1, 1, 1),
) -> tuple[Tensor, int]:
    """With the number of voxels that had to move. The field that is given may be overwritten: it can be very large.

    If its voxels lie `strides` apart in its image, it has no folds on that image's grid either.
    """
    field = field.contiguous()
    least = kernels.least_determinant(field)
    is_open = bool(least.min() >= SAFE_JACOBIAN)
    if is_open and max(strides) == 1:
        return field, 0
    moved = torch.zeros_like(field[0], dtype=torch.bool)
    # Nudging is quick and moves little, but can get stuck. Smoothing cannot fail, and has the last word.
    can_nudge = not within_slices and min(field.shape[1:]) > 1
    if can_nudge and not is_open:
        kernels.nudge_open(field, least, SAFE_JACOBIAN, moved, on_round)
    del least
    least = least_within_cells(field, strides, kernels)
    if can_nudge and max(strides) > 1 and least.min() < SAFE_JACOBIAN:
        field, straightened = untwisted(field, least, strides, kernels, on_round)
        moved |= straightened
        least = least_within_cells(field, strides, kernels)
    if not least.min() >= SAFE_JACOBIAN:
        del least
        smoothed = _smoothed_open(field, strides, kernels, on_round, within_slices=within_slices, can_nudge=can_nudge)
        for before, after in zip(field, smoothed, strict=True):
            moved |= before != after
        field = smoothed
    return field, int(moved.count_nonzero())


def _smoothed_open(
    field: Tensor,
    strides: Sequence[int],
    kernels: Kernels,
    on_round: Callable[[], None],
    *,
    within_slices: bool,
    can_nudge: bool,
) -> Tensor:
    host = kernels.on_host()

    def check(steps: np.ndarray) -> np.ndarray:
        return to_array(least_within_cells(to_tensor(steps), strides, host))

    def blur(stack: np.ndarray, sigma: float) -> np.ndarray:
        sigmas = (0 if within_slices else sigma, sigma, sigma)
        return to_array(host.smooth(to_tensor(stack), [taps.gaussian(it) for it in sigmas]))

    def nudge(steps: np.ndarray) -> None:
        unused = torch.zeros(steps.shape[1:], dtype=torch.bool)
        host.nudge_open(to_tensor(steps), to_tensor(check(steps)), SAFE_JACOBIAN, unused, on_round)

    steps = repair_folds(
        to_array(field), check, blur, on_round, nudge=nudge if can_nudge else None, within_slices=within_slices
    )
    return to_tensor(steps, kernels.device)
