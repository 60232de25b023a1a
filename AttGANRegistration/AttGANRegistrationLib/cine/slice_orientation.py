"""Turns the slice views to face a stack. Seen edge-on, its few thick slices would show nothing."""

from __future__ import annotations

import numpy as np
import slicer

from attgan.geometry import Grid, transform_points
from attgan.images.cine import slice_axis
from AttGANRegistrationLib.cine.nodes import CineNodes
from AttGANRegistrationLib.scene.resampling import probes
from AttGANRegistrationLib.scene.segments import segment_layers
from AttGANRegistrationLib.scene.transform_nodes import field_links
from AttGANRegistrationLib.scene.vtk_transforms import stored_grid
from AttGANRegistrationLib.views import framing

_PARALLEL = 0.999
_ROOM_AROUND_OUTLINES, _LEAST_SPAN_MM = 1.6, 120


def face_the_heart(result: CineNodes) -> None:
    """Zoom to the outlines, or without any to the part that moves."""
    grid = result.grid
    drawn = result.frames_of(result.segmentations)[result.reference :][:1]
    boxes = [layer.labels.grid for node in drawn for layer in segment_layers(node) if layer.labels is not None]
    fields = [
        link for node in result.frames_of(result.inverses)[:1] for link in field_links(node.GetTransformFromParent())
    ]
    indices = grid.index_of(np.concatenate([probes(box, 2) for box in boxes or [*map(stored_grid, fields)] or [grid]]))
    centre = transform_points(grid.index_to_world, (indices.min(0) + indices.max(0)) / 2)
    width = max(size for axis, size in enumerate(np.ptp(indices, axis=0) * grid.spacing) if axis != slice_axis(grid))
    _face(grid, centre, max(_ROOM_AROUND_OUTLINES * width, _LEAST_SPAN_MM) if boxes else width)


def _face(grid: Grid, centre: np.ndarray, span: float) -> None:
    """All views on screen show the same slice and scroll together. It is the user's own if a view shows one."""
    views = framing.on_screen()
    poses = [slicer.util.arrayFromVTKMatrix(view.GetSliceNode().GetSliceToRAS()) for view in views]
    if not views:
        return
    across = slice_axis(grid)
    pose = poses[0]
    if across is not None:
        normal = np.cross(*np.delete(grid.axes, across, 1).T)
        normal /= np.linalg.norm(normal)
        pose = max(poses, key=lambda it: abs(it[:3, 2] @ normal))
        index = grid.index_of(centre)
        own = round(grid.index_of(pose[:3, 3])[across])
        if abs(pose[:3, 2] @ normal) > _PARALLEL and 0 <= own < grid.shape[across]:
            index[across] = own
        else:
            index[across] = round(index[across])
            pose[:3, :3] = framing.nearest_axes(pose[:3, :3], np.delete(grid.axes / grid.spacing, across, 1).T, normal)
        centre = transform_points(grid.index_to_world, index)
    pose[:3, 3] = centre
    for view in views:
        view.GetSliceCompositeNode().SetLinkedControl(True)
        view.GetSliceCompositeNode().SetHotLinkedControl(True)
        slicer.util.updateVTKMatrixFromArray(view.GetSliceNode().GetSliceToRAS(), pose)
        view.GetSliceNode().SetXYZOrigin(0, 0, 0)
        framing.zoom(view.GetSliceNode(), span)
