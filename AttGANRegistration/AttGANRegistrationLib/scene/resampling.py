"""Volumes taken along a route, with VTK's threaded reslice."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import vtk

from attgan.geometry import Grid, Volume, transform_points
from AttGANRegistrationLib.scene.image_data import array_of, image_from
from AttGANRegistrationLib.scene.pacing import paced_slabs
from AttGANRegistrationLib.scene.routes import Route, no_vtk_warnings
from AttGANRegistrationLib.scene.vtk_transforms import linear_link

_SLICER_SAMPLES = 8  # along each edge of a volume that Slicer hardens
_VOXELS_AT_A_TIME = 300_000


def resample(volume: Volume, grid: Grid, pull: Route, *, nearest: bool, fill: float) -> Volume:
    """The volume on `grid`, with its type. `pull` leads from the grid to the volume."""
    to_ijk = np.linalg.inv(volume.grid.ijk_to_ras)
    reslice = vtk.vtkImageReslice()
    reslice.SetInputData(image_from(volume.array, share=True))
    reslice.SetResliceTransform(Route((linear_link(grid.ijk_to_ras), *pull.links, linear_link(to_ijk))).as_vtk())
    reslice.SetInterpolationMode(vtk.VTK_RESLICE_NEAREST if nearest else vtk.VTK_RESLICE_LINEAR)
    reslice.SetBackgroundLevel(fill)
    reslice.SetOutputOrigin(0, 0, 0)
    reslice.SetOutputSpacing(1, 1, 1)
    array = np.empty(grid.shape, volume.array.dtype)
    for slab in paced_slabs(grid.shape, _VOXELS_AT_A_TIME):
        reslice.SetOutputExtent(0, grid.shape[2] - 1, 0, grid.shape[1] - 1, slab.start, slab.stop - 1)
        with no_vtk_warnings():
            reslice.UpdateWholeExtent()
        array[slab] = array_of(reslice.GetOutput()).view(array.dtype)
    return replace(volume, array=array, grid=grid)


def harden(volume: Volume, push: Route, *, nearest: bool, fill: float) -> Volume:
    """A copy at the end of the route. Only a route that bends resamples it."""
    grid = hardened_grid(volume.grid, push)
    if push.is_linear:
        return replace(volume, array=volume.array.copy(), grid=grid)
    return resample(volume, grid, push.inverse(), nearest=nearest, fill=fill)


def hardened_grid(grid: Grid, push: Route) -> Grid:
    """The grid that Slicer gives a volume when it hardens a transform."""
    if push.is_linear:
        return Grid(grid.shape, push.matrix @ grid.index_to_world)
    reached = grid.index_of(push.reach(probes(grid, _SLICER_SAMPLES)))
    shape = np.maximum(np.ceil(np.ptp(reached, axis=0) - 1e-3), 1).astype(int)
    matrix = grid.index_to_world.copy()
    matrix[:3, 3] = transform_points(matrix, reached.min(0) + 0.5)
    return Grid(tuple(shape.tolist()), matrix)


def covering(points: np.ndarray, lattice: Grid) -> Grid:
    """The smallest block of the lattice's voxels, continued beyond its ends, that holds the points."""
    reached = lattice.index_of(points)
    start = np.floor(reached.min(0) + 0.501).astype(int)
    return lattice.part(start, np.maximum(np.ceil(reached.max(0) + 0.499).astype(int), start + 1))


def probes(grid: Grid, across: int = 32) -> np.ndarray:
    """Points spread evenly out to the outer faces of the grid's voxels, shaped [count, 3]."""
    steps = np.indices((across,) * 3).reshape(3, -1).T
    return transform_points(grid.index_to_world, steps / (across - 1) * grid.shape - 0.5)
