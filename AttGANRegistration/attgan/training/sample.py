"""What the data hands to a training step, and what the generators hand back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from attgan.geometry import Grid
from attgan.training.views import View

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """Two aligned images on `grid`; and, if they are volumes, the views that they are of."""

    images: Tensor
    grid: Grid
    views: tuple[View, ...] = ()

    def random_box(self, size: int, random: np.random.Generator) -> Box:
        """A part of the finest level teaches nearly as much as all of it, in far less time."""
        corner = random.integers(0, np.maximum(np.array(self.grid.shape) - size, 0) + 1)
        return tuple(slice(start, start + size) for start in corner.tolist())


class Direction(NamedTuple):
    """A registration one way, within a box. `carry` warps an image of that box, and passes gradients on."""

    field: Tensor
    warped: Tensor
    carry: Callable[[Tensor], Tensor]


class Registered(NamedTuple):
    losses: dict[str, Tensor]
    directions: list[Direction]  # both, unless this is a warm-up
