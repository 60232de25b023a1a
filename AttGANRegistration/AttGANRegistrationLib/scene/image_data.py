"""Between VTK's images and arrays indexed [k, j, i]."""

from __future__ import annotations

import math

import numpy as np
import vtk
from vtk.util.numpy_support import get_vtk_array_type, numpy_to_vtk, vtk_to_numpy

from attgan.geometry import Grid, transform_points
from attgan.system.threads import for_each
from AttGANRegistrationLib.scene.pacing import slabs_of, take_turn

_COPIED_AT_A_TIME = 2_000_000  # numbers; a field of 1 mm has ten times as many


def array_of(image: vtk.vtkImageData) -> np.ndarray:
    """A view of the voxels. Several components make a fourth axis."""
    values = vtk_to_numpy(image.GetPointData().GetScalars())
    return values.reshape(*image.GetDimensions()[::-1], *values.shape[1:])


def grid_of(image: vtk.vtkImageData, ijk_to_ras: np.ndarray) -> Grid:
    """The grid of `array_of(image)`, whose first voxel need not be the one that the matrix counts from."""
    matrix = ijk_to_ras.copy()
    matrix[:3, 3] = transform_points(ijk_to_ras, np.array(image.GetExtent()[::2]))
    return Grid.from_ijk(image.GetDimensions()[::-1], matrix)


def image_from(array: np.ndarray, *, share: bool = False) -> vtk.vtkImageData:
    """With `share`, the image uses the array's memory."""
    image = vtk.vtkImageData()
    image.SetDimensions(array.shape[2::-1])
    if share:
        image.GetPointData().SetScalars(numpy_to_vtk(array.reshape(-1, *array.shape[3:])))
        return image
    image.AllocateScalars(get_vtk_array_type(array.dtype), math.prod(array.shape[3:]))
    copy = array_of(image).reshape(array.shape)
    slabs = slabs_of(array.shape, _COPIED_AT_A_TIME)
    # Most of the time goes into the system's new pages, which several cores can fetch at once.
    for_each(
        lambda slab: np.copyto(copy[slab], array[slab]), slabs, lambda share: take_turn() if 0 < share < 1 else None
    )
    return image
