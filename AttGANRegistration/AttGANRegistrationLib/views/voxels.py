"""The voxels of a volume node, where the views show them."""

from __future__ import annotations

import numpy as np
import slicer

from attgan.geometry import Grid, Volume
from AttGANRegistrationLib.reading.resampling import resample
from AttGANRegistrationLib.reading.routes import Route
from AttGANRegistrationLib.reading.volumes import own_volume


def values_on(node: slicer.vtkMRMLVolumeNode, grid: Grid) -> np.ndarray:
    """A float32 copy, resampled onto the grid. Where the volume has no number, it gives its lowest."""
    own, pull = own_volume(node), Route.between(None, node.GetParentTransformNode())
    values = resample(Volume(own.array.astype(np.float32), own.grid), grid, pull, nearest=False, fill=np.nan).array
    known = np.isfinite(values)
    return np.where(known, values, values[known].min() if known.any() else np.float32(0))


def sample_of(values: np.ndarray) -> np.ndarray:
    """Enough voxels for a quantile. The stride is prime, so that it does not keep to a few columns."""
    return values.ravel()[:: 31 if values.size > 1_000_000 else 1]
