"""The voxels of a volume node, where the views show them."""

from __future__ import annotations

import numpy as np
import slicer

from attgan.geometry import Grid, Volume
from AttGANRegistrationLib.scene.resampling import resample
from AttGANRegistrationLib.scene.routes import Route
from AttGANRegistrationLib.scene.volumes import own_volume


def values_on(node: slicer.vtkMRMLVolumeNode, grid: Grid) -> np.ndarray:
    """A float32 copy, resampled onto the grid. Where the volume has no number, it gives its lowest."""
    own = own_volume(node)
    pull = Route.between(None, node.GetParentTransformNode())
    strides = np.rint((matrix := grid.index_to_index(own.grid, pull.matrix)).diagonal()[:3]).astype(int).clip(1)
    picked = own.array[:: strides[0], :: strides[1], :: strides[2]]
    if pull.is_linear and picked.shape == grid.shape and np.allclose(matrix, np.diag([*strides, 1]), 0, 1e-6):
        values = picked.astype(np.float32)  # the grid is every nth of its own voxels
    else:
        values = resample(Volume(own.array.astype(np.float32), own.grid), grid, pull, nearest=False, fill=np.nan).array
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min() if known.any() else np.float32(0))


def sample_of(values: np.ndarray) -> np.ndarray:
    """Enough voxels for a quantile. The stride is prime, so that it does not keep to a few columns."""
    return values.ravel()[:: 31 if values.size > 1_000_000 else 1]
