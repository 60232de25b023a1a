"""A caller's voxels, as a file would have given them."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Grid
from attgan.io.images import limits
from attgan.io.images.itk_writing import NEAREST_ITK_TYPE


def own_copy(voxels: np.ndarray) -> np.ndarray:
    """Contiguous, writable and in this machine's byte order, as the kernels need."""
    dtype = voxels.dtype
    require_scalar(len(dtype.names) if dtype.names else 1)
    if dtype.kind == "c":
        raise InputError(limits.COMPLEX)
    if dtype.kind not in "biuf" or dtype.itemsize > 8:
        raise InputError(f"the voxel type {dtype} is not supported; give integers or floats of at most 64 bits")
    return np.array(voxels, NEAREST_ITK_TYPE.get(dtype.name, dtype.name), order="C")


def frame_count(size: Sequence[int], grid: Grid) -> int:
    """For a size along (i, j, k, ...). Any axis after the fourth holds the parts of a vector."""
    require_scalar(math.prod(size[4:]))
    count = math.prod(size[3:4])
    limits.require_frames_fit(count, grid)
    return count


def require_scalar(components: int) -> None:
    if components != 1:
        raise InputError(f"each voxel is a colour or a vector of {components} values; give an image of single numbers")
