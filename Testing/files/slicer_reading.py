"""Runs in Slicer: saves what it reads from each file given, as NUMBER.npz in the folder given first."""

import sys
from pathlib import Path

import numpy as np
import slicer
import vtk

from attgan.io import read_transform


def image(path):
    node, matrix = slicer.util.loadVolume(path, {"show": False}), vtk.vtkMatrix4x4()
    node.GetIJKToRASMatrix(matrix)
    return {"voxels": slicer.util.arrayFromVolume(node), "ijk_to_ras": slicer.util.arrayFromVTKMatrix(matrix)}


def markups(path):
    return {"positions": slicer.util.arrayFromMarkupsControlPoints(slicer.util.loadMarkups(path))}


def transform(path):
    """At points inside the transform's grid: beyond it, ITK and Slicer differ."""
    grid, shares = read_transform(path).domain, np.random.default_rng(0).uniform(0.2, 0.8, (30, 3))
    points = (shares * (np.array(grid.shape) - 1)) @ grid.axes.T + grid.index_to_world[:3, 3] if grid else 100 * shares
    from_parent = slicer.util.loadTransform(path).GetTransformFromParent()
    return {"points": points, "moved": [from_parent.TransformDoublePoint(point) for point in points.tolist()]}


folder, *paths = sys.argv[1:]
for number, path in enumerate(paths):
    read = {"markups": markups, "transforms": transform}.get(Path(path).parent.name, image)
    np.savez(f"{folder}/{number}.npz", **read(path))
