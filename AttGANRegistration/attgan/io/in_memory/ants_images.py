"""ANTsPy's images. It is no dependency, so it is imported only to answer one of its images with another."""

from __future__ import annotations

from typing import Any

import numpy as np

from attgan.io import lps
from attgan.io.images.stacks import InMemory, Layout, Stack
from attgan.io.in_memory.itk_geometry import geometry_for, held
from attgan.io.in_memory.voxels import require_scalar


def read(image: Any) -> InMemory:
    require_scalar(3 if image.is_rgb else image.components)
    return held("ants", image.view().T, image.shape, lps.Geometry(image.origin, image.spacing, image.direction))


def make(stack: Stack, size: tuple[int, ...], place: Layout | None) -> Any:
    import ants  # type: ignore[import-untyped]

    voxels = stack.frames.reshape(size[::-1]).T
    # ANTs has no signed integers, and would wrap negative ones round.
    if voxels.dtype.kind == "i" and voxels.min() < 0:
        voxels = voxels.astype(np.float32)
    image = ants.from_numpy(voxels, *geometry_for(stack, len(size), place))
    # That image borrows an array's memory, and has made float32 of float64.
    image = image.clone("double" if voxels.dtype == np.float64 else None)
    if voxels.dtype == np.float64:
        image.view()[...] = voxels
    return image
