"""The deformation grid: squares on the fixed image, drawn where the field takes them.

It has a transform node of its own. Slicer draws the way to the parent, which for the result is an iterative inverse
with the linear part in it: slow, wrong at folds, and off screen when the two volumes lie far apart.
"""

from __future__ import annotations

import numpy as np
import slicer
import vtk

from attgan.geometry import Grid
from AttGANRegistrationLib.transforms import add_field_alone

# Green is at neither end of the heatmap. Lines that have not moved say little, so they recede.
_COLOR_AT_REST, _COLOR_MOVED = (0.08, 0.28, 0.12), (0.35, 0.9, 0.45)
_CELLS_ACROSS = 24
_SEGMENTS_PER_CELL = 5
_IS_GRID = "AttGANRegistration.DeformationGrid"


def add_grid(transform: slicer.vtkMRMLTransformNode, fixed: Grid, name: str) -> slicer.vtkMRMLTransformNode:
    """Add the grid of a non-linear result, hidden."""
    node = add_field_alone(transform, name)
    node.SetAttribute(_IS_GRID, "true")
    node.CreateDefaultDisplayNodes()
    cell = float(f"{np.max(fixed.spacing * fixed.shape) / _CELLS_ACROSS:.2g}")  # a round number of millimetres
    display = node.GetDisplayNode()
    display.SetVisualizationMode(display.VIS_MODE_GRID)
    display.SetGridSpacingMm(cell)
    display.SetGridResolutionMm(cell / _SEGMENTS_PER_CELL)
    colors_by_millimetres = vtk.vtkColorTransferFunction()
    colors_by_millimetres.AddRGBPoint(0, *_COLOR_AT_REST)
    colors_by_millimetres.AddRGBPoint(cell / 2, *_COLOR_MOVED)
    display.SetColorMap(colors_by_millimetres)
    display.SetVisibility(False)
    display.SetVisibility2D(True)
    display.SetVisibility3D(False)
    return node


def show_only(grid: slicer.vtkMRMLTransformNode | None) -> None:
    """Show this grid, if any, and hide those of other results."""
    for node in slicer.util.getNodesByClass("vtkMRMLTransformNode"):
        if node.GetAttribute(_IS_GRID):
            node.SetDisplayVisibility(node is grid)
