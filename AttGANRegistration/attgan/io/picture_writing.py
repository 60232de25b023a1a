"""What a PNG or a TIFF can hold: a pixel size but no position, and few types of pixel."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.io import lps
from attgan.warping import same_grid

_PNG_TYPES = ("uint8", "uint16")
_TIFF_TYPES = (*_PNG_TYPES, "int16", "int32", "float32")


def check_place(grid: Grid, path: Path) -> None:
    """Refuse a grid that would be another when the picture is read."""
    if _is_png(path) and grid.shape[0] > 1:
        raise InputError(f"{path}: a PNG holds one slice, not {grid.shape[0]}; give a name that ends in .nrrd")
    pages_apart = grid.spacing[0] if grid.shape[0] == 1 else 1
    read_back = Grid.from_ijk(grid.shape, lps.FLIP @ np.diag([*grid.spacing[:0:-1], pages_apart, 1]))
    if not same_grid(grid, read_back):
        raise InputError(f"{path}: a picture would lose this image's place in space; write .nrrd or .nii.gz")


def as_picture(volume: Volume, path: Path) -> Volume:
    """In its own type if the format has that, or else in the first that keeps every value."""
    types, values = _PNG_TYPES if _is_png(path) else _TIFF_TYPES, volume.array
    if values.dtype.name in types:
        return volume
    for dtype in types:
        with np.errstate(all="ignore"):
            converted = values.astype(dtype)
        if np.array_equal(converted, values, equal_nan=True):
            return replace(volume, array=converted)
    raise InputError(f"{path}: this format holds only {', '.join(types)}, which would change the values; write .nrrd")


def _is_png(path: Path) -> bool:
    return path.suffix.lower() == ".png"
