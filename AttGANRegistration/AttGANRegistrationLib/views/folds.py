"""Folded cells, in a colour of their own: as tiles in the slices, and as a surface in 3D."""

from __future__ import annotations

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _

from attgan.geometry import transform_points
from AttGANRegistrationLib.results import InspectionResult
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.scene.volumes import read_volume
from AttGANRegistrationLib.views import derived, legends
from AttGANRegistrationLib.views.slice_models import Window, mesh

COLOR = (1.0, 0.0, 1.0)
RIM_COLOR = (1.0, 1.0, 1.0)
_SMALLEST_TILE_PIXELS = 5
_CLOSE_UP_PIXELS = 11  # to a cell
_FADED = 0.2
_CORNERS = np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2


def style_folds(label_map: slicer.vtkMRMLLabelMapVolumeNode) -> None:
    """Every cluster gets the one colour: numbers beyond the end of a table take its last."""
    table = legends.color_table("Folds", [(_("not folded"), (0.0, 0.0, 0.0, 0.0)), (_("folded"), COLOR)])
    label_map.GetDisplayNode().SetAndObserveColorNodeID(table.GetID())


class FoldedCells:
    """Drawn by us, because the label layer is taken, and would show a single cell as a pixel or not at all."""

    def __init__(self, label_map: slicer.vtkMRMLLabelMapVolumeNode) -> None:
        cells = read_volume(label_map)
        grid, clusters = cells.grid, cells.array
        self._edges = grid.axes.T
        self.centres = transform_points(grid.index_to_world, np.argwhere(clusters))
        self.clusters = clusters[clusters != 0]

    def tiles(self, window: Window, rim_pixels: float = 0) -> vtk.vtkPolyData:
        """A tile for each cell that the slice touches: a slice through voxel centres lies between two cells."""
        edges = self._edges @ window.world_to_plane[:3, :3].T
        depths = self.centres @ window.world_to_plane[2, :3] + window.world_to_plane[2, 3]
        touched = self.centres[abs(depths) <= 0.501 * abs(edges[:, 2]).sum()]
        facing = np.delete(edges, np.argmax(abs(edges[:, 2]) / np.linalg.norm(edges, axis=1)), 0)[:, :2]
        pixels = np.linalg.norm(facing, axis=1, keepdims=True) / window.pixel
        sides = facing * (np.maximum(pixels, _SMALLEST_TILE_PIXELS) + 2 * rim_pixels) / pixels
        return mesh(window.to_world(window.to_plane(touched)[:, None] + _CORNERS @ sides))

    def opacity_under_grid(self, window: Window) -> float:
        """Close up, the tiles fade, or the crossing lines could not be read against them."""
        return _FADED if np.linalg.norm(self._edges, axis=1).min() > _CLOSE_UP_PIXELS * window.pixel else 1.0


def surface(result: InspectionResult) -> slicer.vtkMRMLModelNode:
    return derived.node(result, "foldSurface", lambda: _add_surface(result.folds), result.folds)


def _add_surface(label_map: slicer.vtkMRMLLabelMapVolumeNode) -> slicer.vtkMRMLModelNode:
    """The cells' own faces: smoothing would shrink a single cell to nothing."""
    cells = read_volume(label_map)
    folded = np.pad(cells.array != 0, 1)
    faces = []
    for axis, across in enumerate(np.eye(3)):
        centres = np.argwhere(np.diff(folded, axis=axis)) - 1 + across / 2
        faces.append(centres[:, None] + _CORNERS @ np.delete(np.eye(3), axis, 0))
    corners = transform_points(cells.grid.index_to_world, np.concatenate(faces))

    model = add_node("vtkMRMLModelNode", _("{folds} surface").format(folds=label_map.GetName()))
    model.SetAndObservePolyData(mesh(corners.astype(np.float32)))
    model.CreateDefaultDisplayNodes()
    display = model.GetDisplayNode()
    display.SetColor(COLOR)
    display.SetEdgeVisibility(True)  # seen head-on, the faces all have one shade
    display.SetEdgeColor(0.6, 0.0, 0.6)
    display.SetAmbient(0.35)
    display.SetDiffuse(0.65)
    display.SetBackfaceColorHSVOffset(0, 0, 0)  # the faces are not oriented
    return model
