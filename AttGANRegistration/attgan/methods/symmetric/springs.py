"""Guide landmarks as springs on the half-way field."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import transform_points
from attgan.kernels.bridge import to_tensor
from attgan.methods.guides import Guides
from attgan.methods.symmetric.elastic import Pull
from attgan.methods.symmetric.knots import Knots

_FIRMNESS = 20_000  # outweighs the images within the spring's reach
_REACH = 2.5  # sigma in knots; a pull on a single knot would tear it from its neighbours


class Springs:
    def __init__(self, guides: Guides, linear: np.ndarray, knots: Knots) -> None:
        grid, device = knots.grid, knots.kernels.device
        partners = transform_points(np.linalg.inv(linear), guides.moving)
        places = grid.index_of((guides.fixed + partners) / 2).clip(0, np.array(grid.shape) - 1)
        nearest = np.ravel_multi_index(tuple(np.rint(places).astype(int).T), grid.shape)
        self._knots, self._nearest = knots, torch.tensor(nearest.tolist(), device=device)
        self._wanted = to_tensor((knots.voxels.index_of(partners) - knots.voxels.index_of(guides.fixed)).T / 2, device)
        self._slack = guides.tolerance / 2 / knots.voxels.spacing[0]

    def add_to(self, pull: Pull, field: Tensor) -> None:
        misses = self._wanted - field.flatten(1).index_select(1, self._nearest)
        taut = (1 - self._slack / (misses.square().sum(0, keepdim=True).sqrt_() + 1e-6)).clamp_(min=0)
        loads = field.new_zeros(4, field[0].numel()).index_add_(1, self._nearest, torch.cat([misses * taut, taut]))
        loads = self._knots.blur(_REACH, *loads.view(4, *field.shape[1:])).mul_(_FIRMNESS)
        pull.force.add_(loads[:3])
        pull.curvature[:3] += loads[3]
