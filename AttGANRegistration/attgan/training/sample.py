"""What the data hands to a training step, and what one generator hands back."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from torch import Tensor

from attgan.geometry import Grid

Box = tuple[slice, ...]


@dataclass(frozen=True, eq=False)
class Sample:
    """Two aligned images on `grid`; and their perceptual features on its half grid, if they are brains at 2 mm."""

    images: Tensor
    grid: Grid
    features: Tensor | None = None
    features_grid: Grid | None = None

    def random_box(self, size: int, random: np.random.Generator) -> Box:
        """A part of the finest level teaches nearly as much as all of it, in far less time."""
        corner = random.integers(0, np.maximum(np.array(self.grid.shape) - size, 0) + 1)
        return tuple(slice(start, start + size) for start in corner.tolist())


class Registered(NamedTuple):
    """One generator's registration, within a box. `carry` warps an image of that box, and passes gradients on."""

    field: Tensor
    warped: Tensor
    carry: Callable[[Tensor], Tensor]
    losses: dict[str, Tensor]
