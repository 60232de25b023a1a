"""What a field costs, judged on its control points [image, axis, *knots], which lie `cell` pixels apart."""

from __future__ import annotations

import itertools
from typing import NamedTuple

from torch import Tensor

SQUEEZED, STEEP = 0.15, 40.0  # below this determinant, the cost rises with this slope
SHARP_BEND = 0.15  # beyond this a bend costs by its size, not its square, so a wall can leave its surroundings


class Stiffness(NamedTuple):
    stretching: float
    bending: float
    swirling: float  # a turn along a smooth wall changes no image, so only a penalty keeps it out
    squeezing: float


def penalty(points: Tensor, cell: float, stiffness: Stiffness) -> tuple[Tensor, Tensor]:
    """The cost, summed over the cells; and the determinant at each cell's first corner."""
    axes = range(points.shape[1])
    slopes = [points.diff(dim=2 + axis) / cell for axis in axes]
    cells = tuple(slice(0, min(sizes)) for sizes in zip(*(slope.shape for slope in slopes), strict=True))
    columns = [slope[cells].unbind(1) for slope in slopes]

    total = stiffness.stretching * sum(slope.square().sum() for slope in slopes)
    for first, second in itertools.combinations_with_replacement(axes, 2):
        bends = (slopes[first].diff(dim=2 + second).square() + SHARP_BEND**2).sqrt().sum()
        total = total + (2 if first == second else 4) * SHARP_BEND * stiffness.bending / cell**2 * bends
        if first != second:
            total = total + stiffness.swirling * (columns[first][second] - columns[second][first]).square().sum()
    size = _determinant([[it + 1 if row == axis else it for row, it in enumerate(columns[axis])] for axis in axes])
    strain = size.clamp(min=SQUEEZED).log().square() + STEEP * (SQUEEZED - size).relu()
    return total + stiffness.squeezing * strain.sum(), size


def _determinant(columns: list[list[Tensor]]) -> Tensor:
    if len(columns) == 2:
        return columns[0][0] * columns[1][1] - columns[0][1] * columns[1][0]
    a, b, c = columns
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])
