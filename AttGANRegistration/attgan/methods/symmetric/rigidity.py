"""Cells that resist a change of volume, and less so of shape. Between two half-way maps, any turn is free."""

from __future__ import annotations

import itertools

import numpy as np
import torch
from torch import Tensor

from attgan.kernels.bridge import constant

_AGAINST_SWELLING, _AGAINST_SHEAR = 300, 3
_SPECKLE, _SOLID = 0.03, 0.3  # the held share of a cell at which it begins to resist, and at which it does so fully
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))


class Rigidity:
    def __init__(self, held: Tensor) -> None:
        """`held` runs from 0 to 1 on the knots."""
        shape, device = np.array(held.shape), held.device
        for axis in np.flatnonzero(shape > 1).tolist():  # a cell goes by its first corner
            held = torch.maximum(held, held.roll(-1, axis))
            held.select(axis, -1).zero_()
        first = held.flatten().gt(_SPECKLE).nonzero()
        offsets = np.minimum(_CORNERS, shape - 1) @ np.array([shape[1] * shape[2], shape[2], 1])
        self._corners = (first + torch.tensor(offsets.tolist(), device=device)).flatten()
        self._firmness = ((held.flatten()[first] - _SPECKLE) / (_SOLID - _SPECKLE)).clamp_(max=1)
        # From the 24 displacements at a cell's corners to each component's slope along each axis.
        slopes = np.kron(np.eye(3), (_CORNERS.T - 0.5) / 2).reshape(3, 3, 24)
        swelling, strains = np.einsum("aak->k", slopes), (slopes + slopes.transpose(1, 0, 2)).reshape(9, 24) / 2
        matrix = _AGAINST_SWELLING * np.outer(swelling, swelling) + _AGAINST_SHEAR * strains.T @ strains
        self._matrix = constant(matrix, device)

    def resistance(self, field: Tensor) -> Tensor:
        cells = len(self._firmness)
        corners = field.flatten(1).index_select(1, self._corners).view(3, cells, 8).transpose(0, 1).flatten(1)
        forces = (corners @ self._matrix).mul_(self._firmness).view(cells, 3, 8).transpose(0, 1).flatten(1)
        return torch.zeros_like(field).flatten(1).index_add_(1, self._corners, forces).view_as(field)
