"""What a field costs: stretching and bending, volume change in rigid cells, and missing the guide landmarks.

The field is on the knots, in voxels of the level. Its cost is diagonal in a basis of cosine waves, so the conjugate
gradients run there.
"""

from __future__ import annotations

import itertools
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Shape, transform_points
from attgan.kernels import Kernels
from attgan.kernels.bridge import constant, to_tensor
from attgan.methods.constraints import Guides
from attgan.methods.symmetric.halfway import Knots

_AGAINST_SWELLING, _AGAINST_SHEAR = 300, 3
_SPECKLE, _SOLID = 0.03, 0.3  # the held share of a cell at which it begins to resist, and at which it does so fully
_CORNERS = np.array(list(itertools.product((0, 1), repeat=3)))

PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_STRETCHING, _BENDING = 2.0, 0.5
# Knots times rounds of the conjugate gradients. A fine level starts near its answer, and has several steps.
_WORK, _ROUND_LIMITS = 3_000_000, (10, 25)
_DAMPING = 1e-4  # any more, and what has no edges of its own would lag behind its surroundings

_FIRMNESS = 20_000  # outweighs the images within the spring's reach
_REACH = 2.5  # sigma in knots; a pull on a single knot would tear it from its neighbours


class Rigidity:
    def __init__(self, held: Tensor) -> None:
        """`held` runs from 0 to 1 on the knots."""
        shape = np.array(held.shape)
        device = held.device
        for axis in np.flatnonzero(shape > 1).tolist():  # a cell goes by its first corner
            held = torch.maximum(held, held.roll(-1, axis))
            held.select(axis, -1).zero_()
        first = held.flatten().gt(_SPECKLE).nonzero()
        offsets = np.minimum(_CORNERS, shape - 1) @ np.array([shape[1] * shape[2], shape[2], 1])
        self._corners = (first + torch.tensor(offsets.tolist(), device=device)).flatten()
        self._firmness = ((held.flatten()[first] - _SPECKLE) / (_SOLID - _SPECKLE)).clamp_(max=1)
        # From the 24 displacements at a cell's corners to each component's slope along each axis.
        slopes = np.kron(np.eye(3), (_CORNERS.T - 0.5) / 2).reshape(3, 3, 24)
        swelling = np.einsum("aak->k", slopes)
        strains = (slopes + slopes.transpose(1, 0, 2)).reshape(9, 24) / 2
        matrix = _AGAINST_SWELLING * np.outer(swelling, swelling) + _AGAINST_SHEAR * strains.T @ strains
        self._matrix = constant(matrix, device)

    def resistance(self, field: Tensor) -> Tensor:
        cells = len(self._firmness)
        corners = field.flatten(1).index_select(1, self._corners).view(3, cells, 8).transpose(0, 1).flatten(1)
        forces = (corners @ self._matrix).mul_(self._firmness).view(cells, 3, 8).transpose(0, 1).flatten(1)
        return torch.zeros_like(field).flatten(1).index_add_(1, self._corners, forces).view_as(field)


@dataclass(frozen=True, eq=False)
class Pull:
    """A cost near the present field, at each knot: its downhill slope, and its curvature in the order of `PAIRS`."""

    force: Tensor
    curvature: Tensor

    def resistance(self, change: Tensor) -> Tensor:
        out = self.curvature[:3] * change
        for entry, (a, b) in zip(self.curvature[3:], PAIRS[3:], strict=True):
            out[a].addcmul_(entry, change[b])
            out[b].addcmul_(entry, change[a])
        return out


class Elastic:
    def __init__(self, shape: Shape, stiffness: float, kernels: Kernels, *, scales_freely: bool) -> None:
        device = kernels.device
        rates = [np.pi * np.arange(size) / size for size in shape]
        bases = [np.cos(np.outer(rate, np.arange(len(rate)) + 0.5)) for rate in rates]
        bases = [basis / np.linalg.norm(basis, axis=1, keepdims=True) for basis in bases]
        slopes = sum(np.meshgrid(*(2 - 2 * np.cos(rate) for rate in rates), indexing="ij", sparse=True))
        # The stiffer the field, the nearer its own cost is to the whole, and the sooner they converge.
        self._rounds = int(np.clip(min(_WORK / np.prod(shape), _ROUND_LIMITS[1] / stiffness**0.25), *_ROUND_LIMITS))
        self._to_waves = kernels.separable([to_tensor(basis, device) for basis in bases])
        self._to_knots = kernels.separable([to_tensor(basis.T, device) for basis in bases])
        self._cost = to_tensor(np.asarray(stiffness * (_STRETCHING * slopes + _BENDING * slopes**2)), device)
        self._ramps = []  # for each axis: its line of waves, an even stretch on it, and what that would cost
        for axis, basis in enumerate(bases if scales_freely else ()):
            line = tuple(slice(None) if other == axis else 0 for other in range(3))
            ramp = to_tensor(basis @ np.arange(len(basis)), device)
            of_ramp = self._cost[line] * ramp
            self._ramps.append((line, ramp, of_ramp / _dot(of_ramp, ramp)))

    def step(self, field: Tensor, pull: Pull, rigidity: Rigidity | None) -> Tensor:
        """The change of the field that lowers the sum of all costs most."""
        force = pull.force - rigidity.resistance(field) if rigidity else pull.force
        left = self._to_waves(force).sub_(self._resistance(self._to_waves(field)))
        typical = pull.curvature[:3].mean() + 1e-3
        easing = (self._cost + typical / 10).reciprocal_()
        damping = _DAMPING * typical
        change = torch.zeros_like(left)
        direction = left * easing
        size = _dot(left, direction)
        for _ in range(_ROUND_LIMITS[1] if rigidity else self._rounds):  # beside bone, they converge slowly
            moves = self._to_knots(direction)
            met = pull.resistance(moves).add_(rigidity.resistance(moves)) if rigidity else pull.resistance(moves)
            met = self._to_waves(met).addcmul_(direction, damping).add_(self._resistance(direction))
            length = size / _dot(direction, met)
            change.addcmul_(direction, length)
            eased = left.addcmul_(met, length, value=-1) * easing
            size, before = _dot(left, eased), size
            direction = eased.addcmul_(direction, size / before)
        return self._to_knots(change)

    def _resistance(self, waves: Tensor) -> Tensor:
        """An even stretch of the whole is free, or a small loss of volume everywhere would be underrated."""
        out = waves * self._cost
        for line, ramp, of_ramp in self._ramps:
            along = out[(slice(None), *line)]
            along.addcmul_((along @ ramp)[:, None], of_ramp, value=-1)
        return out


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Never 0, so that equal images give no step and no NaN."""
    return torch.dot(first.flatten(), second.flatten()) + 1e-20


class Springs:
    def __init__(self, guides: Guides, linear: np.ndarray, knots: Knots) -> None:
        grid, device = knots.grid, knots.kernels.device
        partners = transform_points(np.linalg.inv(linear), guides.moving)
        places = grid.index_of((guides.fixed + partners) / 2).clip(0, np.array(grid.shape) - 1)
        nearest = np.ravel_multi_index(tuple(np.rint(places).astype(int).T), grid.shape)
        self._knots = knots
        self._nearest = torch.tensor(nearest.tolist(), device=device)
        self._wanted = to_tensor((knots.voxels.index_of(partners) - knots.voxels.index_of(guides.fixed)).T / 2, device)
        self._slack = guides.tolerance / 2 / knots.voxels.spacing[0]

    def add_to(self, pull: Pull, field: Tensor) -> None:
        misses = self._wanted - field.flatten(1).index_select(1, self._nearest)
        taut = (1 - self._slack / (misses.square().sum(0, keepdim=True).sqrt_() + 1e-6)).clamp_(min=0)
        loads = field.new_zeros(4, field[0].numel()).index_add_(1, self._nearest, torch.cat([misses * taut, taut]))
        loads = self._knots.blur(_REACH, *loads.view(4, *field.shape[1:])).mul_(_FIRMNESS)
        pull.force.add_(loads[:3])
        pull.curvature[:3] += loads[3]
