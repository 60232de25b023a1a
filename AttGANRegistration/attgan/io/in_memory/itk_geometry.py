"""What SimpleITK and ANTs images share: an origin, a spacing and a direction matrix in LPS, of 2 to 5 dimensions."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from attgan.io import lps
from attgan.io.images import limits
from attgan.io.images.stacks import InMemory, Layout, Stack, even_axis, frame_step
from attgan.io.in_memory.voxels import frame_count, own_copy


def held(library: str, voxels: np.ndarray, size: Sequence[int], geometry: lps.Geometry) -> InMemory:
    """`voxels` are indexed [..., k, j, i], and `size` runs the other way."""
    grid = geometry.grid(limits.array_shape(size[:3]))
    count = frame_count(size, grid)
    axis = even_axis(count, geometry.origin[3], geometry.spacing[3], "") if count > 1 else None
    stack = Stack(own_copy(voxels).reshape(count, *grid.shape), grid, axis=axis)
    return InMemory(stack, Layout(library, grid, tuple(size), geometry))


def geometry_for(stack: Stack, dimension: int, place: Layout | None) -> lps.Geometry:
    if place and len(place.size) == dimension:
        geometry: lps.Geometry = place.header
    else:
        geometry = (place.header if place else lps.Geometry.of(stack.grid)).with_dimension(dimension)
    if stack.axis is None or (place and place.size[3:4] == (len(stack.frames),)):
        return geometry
    start, step = frame_step(stack.axis)
    return geometry._replace(origin=(*geometry.origin[:3], start), spacing=(*geometry.spacing[:3], step))
