"""What stretching and bending cost, and the step that balances this against the images.

The field is on the knots, in voxels of the level. Its cost is diagonal in a basis of cosine waves, so the conjugate
gradients run there.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Shape
from attgan.kernels.bridge import to_tensor
from attgan.methods.symmetric.rigidity import Rigidity

PAIRS = ((0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2))
_STRETCHING, _BENDING = 2.0, 0.5
_ROUNDS = 25
_DAMPING = 1e-4  # any more, and what has no edges of its own would lag behind its surroundings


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
    def __init__(self, shape: Shape, stiffness: float, device: torch.device, *, scales_freely: bool) -> None:
        rates = [np.pi * np.arange(size) / size for size in shape]
        bases = [np.cos(np.outer(rate, np.arange(len(rate)) + 0.5)) for rate in rates]
        bases = [basis / np.linalg.norm(basis, axis=1, keepdims=True) for basis in bases]
        slopes = sum(np.meshgrid(*(2 - 2 * np.cos(rate) for rate in rates), indexing="ij", sparse=True))
        self._bases = [to_tensor(basis, device) for basis in bases]
        self._ramps = [to_tensor(basis @ np.arange(len(basis)), device) for basis in bases if scales_freely]
        self._cost = to_tensor(np.asarray(stiffness * (_STRETCHING * slopes + _BENDING * slopes**2)), device)

    def step(self, field: Tensor, pull: Pull, rigidity: Rigidity | None) -> Tensor:
        """The change of the field that lowers the sum of all costs most."""
        force = pull.force - rigidity.resistance(field) if rigidity else pull.force
        left = self._to_waves(force).sub_(self._resistance(self._to_waves(field)))
        typical = pull.curvature[:3].mean() + 1e-3
        easing = (self._cost + typical / 10).reciprocal_()
        change, direction = torch.zeros_like(left), left * easing
        size = _dot(left, direction)
        for _ in range(_ROUNDS):
            moves = self._to_knots(direction)
            met = pull.resistance(moves).add_(rigidity.resistance(moves)) if rigidity else pull.resistance(moves)
            met = self._to_waves(met).addcmul_(direction, _DAMPING * typical).add_(self._resistance(direction))
            length = size / _dot(direction, met)
            change.addcmul_(direction, length)
            eased = left.addcmul_(met, -length) * easing
            size, before = _dot(left, eased), size
            direction = eased.addcmul_(direction, size / before)
        return self._to_knots(change)

    def _resistance(self, waves: Tensor) -> Tensor:
        """An even stretch of the whole is free, or a small loss of volume everywhere would be underrated."""
        out = waves * self._cost
        for axis, ramp in enumerate(self._ramps):
            line = tuple(slice(None) if other == axis else 0 for other in range(3))
            of_ramp, along = self._cost[line] * ramp, out[(slice(None), *line)]
            along -= (along @ ramp)[:, None] * (of_ramp / _dot(of_ramp, ramp))
        return out

    def _to_waves(self, field: Tensor) -> Tensor:
        return _along_axes(field, *self._bases)

    def _to_knots(self, waves: Tensor) -> Tensor:
        return _along_axes(waves, *(basis.T for basis in self._bases))


def _along_axes(stack: Tensor, first: Tensor, second: Tensor, third: Tensor) -> Tensor:
    return (first @ (second @ (stack @ third.T)).flatten(2)).view_as(stack)


def _dot(first: Tensor, second: Tensor) -> Tensor:
    """Never 0, so that equal images give no step and no NaN."""
    return torch.dot(first.flatten(), second.flatten()) + 1e-20
