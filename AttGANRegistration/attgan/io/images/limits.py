"""Which images are taken, judged from the header alone, before any memory is spent on voxels."""

from __future__ import annotations

import math
from collections.abc import Sequence

from attgan.errors import InputError
from attgan.geometry import Grid, Shape

MAX_VOXELS = 2_000_000_000  # A whole-body CT of 512 x 512 x 3000 has 786 million.
CUT_SHORT = "the voxel data is truncated or damaged"
COMPLEX = "the voxels are complex numbers; save their magnitude"


def array_shape(size: Sequence[int]) -> Shape:
    """The [k, j, i] shape for a header's size along (i, j, k, ...). A 2D image is one slice."""
    spelled = " x ".join(map(str, size))
    if len(size) < 2 or min(size) < 1:
        raise InputError(f"the header gives the size {spelled or 0}, which is no 2D or 3D image")
    if math.prod(size[3:]) > 1:
        raise InputError(f"this is a {len(size)}D image ({spelled}); save the one 3D volume that you want")
    if math.prod(size) > MAX_VOXELS:
        raise InputError(f"the header gives {spelled} voxels, past the limit of {MAX_VOXELS:,}; crop or resample it")
    i, j, k = (*size, 1)[:3]
    return k, j, i


def require_frames_fit(count: int, grid: Grid, most_voxels: int = MAX_VOXELS) -> None:
    if count < 1:
        raise InputError(f"the header gives {count} frames")
    if count * math.prod(grid.shape) > most_voxels:
        spelled = " x ".join(map(str, grid.shape[::-1] if count == 1 else (*grid.shape[::-1], count)))
        raise InputError(f"the header gives {spelled} voxels, past the limit of {most_voxels:,}; crop or resample it")


def require_scalar(components: int) -> None:
    if components != 1:
        raise InputError(
            f"each voxel has {components} values (RGB colour, a vector or a 4D series); save the one that you want"
        )
