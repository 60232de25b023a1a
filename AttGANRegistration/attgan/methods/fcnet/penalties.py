"""What a field costs, judged on its control points. Lengths are in working pixels."""

from __future__ import annotations

import itertools

from torch import Tensor

from attgan.methods.fcnet.recipe import Recipe

_SQUEEZED = 0.15  # below this determinant, the cost rises steeply
_SHARP_BEND = 0.15  # beyond this a bend costs by its size, not its square, so a wall can leave its surroundings


def penalty(points: Tensor, recipe: Recipe) -> tuple[Tensor, Tensor]:
    """Of control points [image, axis, *knots]: the cost summed over the pixels, and each cell's determinant."""
    axes = range(points.shape[1])
    slopes = [points.diff(dim=2 + axis) / recipe.cell for axis in axes]
    cells = tuple(slice(0, min(sizes)) for sizes in zip(*(slope.shape for slope in slopes), strict=True))
    columns = [slope[cells].unbind(1) for slope in slopes]

    total = recipe.stretching * sum(slope.square().sum() for slope in slopes)
    for first, second in itertools.combinations_with_replacement(axes, 2):
        bends = (slopes[first].diff(dim=2 + second).square() + _SHARP_BEND**2).sqrt().sum()
        total = total + (2 if first == second else 4) * _SHARP_BEND * recipe.bending / recipe.cell**2 * bends
        if first != second:  # a turn along a smooth wall changes no image, so only a penalty keeps it out
            total = total + recipe.swirling * (columns[first][second] - columns[second][first]).square().sum()
    size = _determinant([[it + 1 if row == axis else it for row, it in enumerate(columns[axis])] for axis in axes])
    strain = size.clamp(min=_SQUEEZED).log().square() + 40 * (_SQUEEZED - size).relu()
    return (total + recipe.squeezing * strain.sum()) * recipe.cell ** len(axes), size.detach()


def _determinant(columns: list[list[Tensor]]) -> Tensor:
    if len(columns) == 2:
        return columns[0][0] * columns[1][1] - columns[0][1] * columns[1][0]
    a, b, c = columns
    return a[0] * (b[1] * c[2] - b[2] * c[1]) + a[1] * (b[2] * c[0] - b[0] * c[2]) + a[2] * (b[0] * c[1] - b[1] * c[0])
