"""The torch kernels in fewer launches. A GPU spends longer waiting for each launch than computing it.

A filter along an axis becomes one product with a banded matrix, and a warp's coordinates one product too.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels import graphs
from attgan.kernels.bridge import constant, to_tensor
from attgan.kernels.reference import IDENTITY, Kernels
from attgan.kernels.stencils import determinant
from attgan.kernels.taps import CENTRAL, Taps

_MOST_VOXELS = 8_000_000  # of a grid whose indices are kept
_LONGEST = 1024  # voxels along an axis; beyond it the zeros of a banded matrix cost more than launches do


class GpuKernels(Kernels):
    def __init__(self, device: torch.device) -> None:
        super().__init__(device)
        self._banded = lru_cache(256)(self._make_banded)
        self._indices = lru_cache(4)(self._make_indices)

    def replayed(self, step: Callable[..., Tensor]) -> Callable[..., Tensor]:
        return graphs.Replayed(step) if graphs.switched_on() else step

    def filter_along(self, stack: Tensor, axis: int, weights: Taps) -> Tensor:
        if stack.shape[axis + 1] > _LONGEST:
            return super().filter_along(stack, axis, weights)
        return self._filter(stack, axis, weights)

    def by_update(self, field: Tensor, slope: Tensor) -> Tensor:
        return torch.stack([(self.filter_along(field, axis, CENTRAL) * slope).sum(0) for axis in range(3)]) + slope

    def jacobian(self, field: Tensor) -> Tensor:
        a, b, c = (self._filter(field, axis, None) for axis in range(3))
        for axis, column in enumerate((a, b, c)):
            column[axis].add_(1)
        return determinant(a, b, c)

    def positions(self, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        if field[0].numel() > _MOST_VOXELS:
            return super().positions(field, matrix)
        rows = constant(matrix[:3], field.device)
        moved = field + self._indices(tuple(field.shape[1:]))
        return torch.addmm(rows[:, 3:], rows[:, :3], moved.flatten(1)).view(field.shape)

    def rotate(self, field: Tensor, matrix: np.ndarray) -> Tensor:
        return torch.mm(constant(matrix[:3, :3], field.device), field.flatten(1)).view(field.shape)

    def sample(self, stack: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        sizes = np.array(stack.shape[1:])
        normalising = np.eye(4)
        normalising[:3] = np.column_stack([np.diag(2 / sizes), 1 / sizes - 1])[::-1]
        places = self.positions(field, normalising @ matrix).movedim(0, -1)[None]
        return functional.grid_sample(stack[None], places, padding_mode="border", align_corners=False)[0]

    def inside(self, size: Sequence[int], field: Tensor, matrix: np.ndarray) -> Tensor:
        places = self.positions(field, matrix)
        counts = constant(np.reshape(size, (3, 1, 1, 1)), field.device)
        return torch.minimum(places + 1, counts - places).clamp_(0, 1).prod(0)

    def _filter(self, stack: Tensor, axis: int, weights: Taps | None) -> Tensor:
        size = stack.shape[axis + 1]
        banded = self._banded(size, weights)
        if axis == 2:
            return functional.linear(stack, banded)
        lines = stack.flatten(2) if axis == 0 else stack.flatten(0, 1)
        return torch.bmm(banded.expand(len(lines), size, size), lines).view(stack.shape)

    def _make_banded(self, size: int, weights: Taps | None) -> Tensor:
        """Without weights, the derivative that is one-sided at the ends."""
        rows = np.arange(size)
        matrix = np.zeros((size, size), np.float32)
        for offset, weight in enumerate(weights or CENTRAL, -(len(weights or CENTRAL) // 2)):
            matrix[rows, (rows + offset).clip(0, size - 1)] += weight
        if weights is None:
            matrix[[0, -1]] *= 2
        return to_tensor(matrix).to(self.device, non_blocking=True)

    def _make_indices(self, shape: tuple[int, ...]) -> Tensor:
        along = (torch.arange(size, device=self.device, dtype=torch.float32) for size in shape)
        return torch.stack(torch.meshgrid(*along, indexing="ij"))
