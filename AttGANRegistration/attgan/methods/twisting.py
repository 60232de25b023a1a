"""Cells that are open at their corners, but so twisted that they fold within.

That shows only on a finer grid. So it matters for a field whose voxels lie `strides` apart in its image.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from functools import reduce

import numpy as np
import torch
from torch import Tensor

from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.transforms.fold_repair import SAFE_JACOBIAN

_SLAB_VOXELS = 3_000_000
_ROUNDS = 20
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))
_LINEAR = np.column_stack([np.ones(8), _CORNERS])
_HALF_STRAIGHT = (np.eye(8) + _LINEAR @ np.linalg.pinv(_LINEAR)) / 2  # corners, half way to the nearest parallelepiped


def least_within_cells(field: Tensor, strides: Sequence[int], kernels: Kernels) -> Tensor:
    """Each cell's least determinant, at the corners of the image's cells within it."""
    if max(strides) == 1:
        return kernels.least_determinant(field)
    planes = max(_SLAB_VOXELS // (field[0, 0].numel() * math.prod(strides)), 1)
    slabs = []
    for first in range(0, max(field.shape[1] - 1, 1), planes):
        slab = field[:, first : first + planes + 1]
        shape = [(size - 1) * stride + 1 for size, stride in zip(slab.shape[1:], strides, strict=True)]
        least = kernels.least_determinant(kernels.regrid(slab, shape, np.diag([*1 / np.array(strides), 1])))
        for axis, stride in enumerate(strides):
            if shape[axis] > 1:
                least = reduce(torch.minimum, least.unflatten(axis, (-1, stride)).unbind(axis + 1))
        slabs.append(least)
    return torch.cat(slabs)


def untwisted(
    field: Tensor, least: Tensor, strides: Sequence[int], kernels: Kernels, on_round: Callable[[], None]
) -> tuple[Tensor, Tensor]:
    """With a mask of the voxels that moved. `least` is that within the cells. Some may resist.

    Smoothing would open them too, but move a hundred times as much. The field that is given may be overwritten.
    """
    host, steps = kernels.on_host(), to_array(field)
    moved = torch.zeros(steps.shape[1:], dtype=torch.bool)
    cells = _indices(to_array(least < SAFE_JACOBIAN, torch.bool))
    for _ in range(_ROUNDS):
        if not len(cells):
            break
        i, j, k = _corners_of(cells)
        steps[:, i, j, k] = steps[:, i, j, k] @ _HALF_STRAIGHT
        touched = torch.zeros_like(moved)
        to_array(touched, torch.bool)[i, j, k] = True
        host.nudge_open(to_tensor(steps), host.least_determinant(to_tensor(steps)), SAFE_JACOBIAN, touched, on_round)
        moved |= touched
        around = _indices(to_array(touched, torch.bool))[:, None] - _CORNERS
        cells = np.unique(around.reshape(-1, 3).clip(0, np.array(least.shape) - 1), axis=0)
        i, j, k = _corners_of(cells)
        in_a_row = to_tensor(steps[:, i, j, k].reshape(3, -1, 2, 2))  # every other cell of this is one of them
        cells = cells[to_array(least_within_cells(in_a_row, strides, host))[::2, 0, 0] < SAFE_JACOBIAN]
    return to_tensor(steps, kernels.device), moved.to(kernels.device)


def _indices(mask: np.ndarray) -> np.ndarray:
    return np.column_stack(np.unravel_index(np.flatnonzero(mask), mask.shape))


def _corners_of(cells: np.ndarray) -> np.ndarray:
    """[axis, cell, corner]."""
    return np.moveaxis(cells[:, None] + _CORNERS, -1, 0)
