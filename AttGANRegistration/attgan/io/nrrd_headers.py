"""The header of the NRRD files that are written without ITK."""

from __future__ import annotations

import numpy as np

from attgan.geometry import Grid
from attgan.io import lps

Axis = tuple[int, str, str]
"""Its size, its step in space and its kind."""
_TYPES = {"float32": "float", "float64": "double"}


def space_axes(grid: Grid) -> list[Axis]:
    return [(size, _column(grid, axis), "domain") for axis, size in enumerate(grid.shape[::-1])]


def header(dtype: np.dtype, grid: Grid, axes: list[Axis], fields: dict[str, str], notes: dict[str, str]) -> bytes:
    """For little-endian voxels. `fields` are the format's own, and `notes` any other keys."""
    sizes, directions, kinds = (" ".join(map(str, column)) for column in zip(*axes, strict=True))
    lines = [
        f"NRRD0004\ntype: {_TYPES.get(dtype.name, dtype.name)}\ndimension: {len(axes)}",
        f"space: left-posterior-superior\nsizes: {sizes}\nspace directions: {directions}\nkinds: {kinds}",
        *(f"{key}: {text}" for key, text in fields.items()),
        f"endian: little\nspace origin: {_column(grid, 3)}",
        *(f"{key}:={text}".replace("\\", "\\\\").replace("\n", "\\n") for key, text in notes.items()),
    ]
    return "\n".join([*lines, "\n"]).encode(errors="surrogateescape")


def _column(grid: Grid, number: int) -> str:
    return "({!r},{!r},{!r})".format(*(lps.FLIP @ grid.ijk_to_ras)[:3, number].tolist())
