"""Carries segmentations: voxels as voxels, and surfaces and contours as surfaces."""

from __future__ import annotations

import numpy as np
import slicer
import vtk

from attgan.geometry import Grid, Volume
from attgan.transforms.sampling import best_affine
from AttGANRegistrationLib.carrying.display import add_like, show_like
from AttGANRegistrationLib.carrying.route import NodeRoute
from AttGANRegistrationLib.carrying.shapes import push_mesh
from AttGANRegistrationLib.scene.image_data import image_from
from AttGANRegistrationLib.scene.resampling import covering, probes
from AttGANRegistrationLib.scene.segments import (
    GEOMETRY,
    LABELMAP,
    SURFACE,
    copy_segmentation,
    geometry_text,
    segment_layers,
)

_COARSER_AT_MOST = 1.25  # without some slack, the least stretch would give eight times the voxels
_EDGES_ACROSS = 40

Shapes = dict[str, vtk.vtkDataObject]


def carry_segmentation(
    node: slicer.vtkMRMLSegmentationNode, node_route: NodeRoute, grid: Grid | None, name: str
) -> slicer.vtkMRMLSegmentationNode:
    original = node.GetSegmentation()
    surfaces = _as_surfaces(node)
    if surfaces is None:
        shapes, values, grid = _carry_voxels(node, node_route, grid)
    else:
        shapes = _carry_surfaces(surfaces, node_route)
        values = {}
    kind = LABELMAP if surfaces is None else SURFACE

    copy = add_like(node, name)
    segmentation = copy.GetSegmentation()
    segmentation.SetSourceRepresentationName(kind)
    segmentation.CopyConversionParameters(original)
    segmentation.SetConversionParameter(GEOMETRY, geometry_text(grid) if grid else "")
    for key in original.GetSegmentIDs():
        segment = slicer.vtkSegment()
        segment.DeepCopyMetadata(original.GetSegment(key))
        segment.SetLabelValue(values.get(key, 1))
        segment.AddRepresentation(kind, shapes[key])
        segmentation.AddSegment(segment, key)
    if original.ContainsRepresentation(SURFACE):  # it is shown in 3D
        segmentation.CreateRepresentation(SURFACE)
    copy.SetLabelmapConversionColorTableNodeID(node.GetNodeReferenceID("labelmapConversionColorTableNode"))
    show_like(copy, node)
    display = copy.GetDisplayNode()
    if display.GetPreferredDisplayRepresentationName2D() not in (None, LABELMAP, SURFACE):
        display.SetPreferredDisplayRepresentationName2D(kind)
    if display.GetPreferredDisplayRepresentationName3D() not in (None, LABELMAP, SURFACE):
        display.SetPreferredDisplayRepresentationName3D(SURFACE)
    return copy


def _as_surfaces(node: slicer.vtkMRMLSegmentationNode) -> slicer.vtkSegmentation | None:
    """A copy with closed surfaces, unless it is made of voxels. Contours must stay flat, so they cannot be bent."""
    if node.GetSegmentation().IsSourceRepresentationImageData():
        return None
    copy = copy_segmentation(node)
    return copy if copy.CreateRepresentation(SURFACE) else None


def _carry_surfaces(segmentation: slicer.vtkSegmentation, node_route: NodeRoute) -> Shapes:
    shapes = {}
    for key in segmentation.GetSegmentIDs():
        surface = segmentation.GetSegment(key).GetRepresentation(SURFACE)
        if surface.GetNumberOfPolys() and not node_route.direct.is_linear:  # a large face could not bend
            triangles = vtk.vtkTriangleFilter()
            finer = vtk.vtkAdaptiveSubdivisionFilter()
            triangles.SetInputData(surface)
            finer.SetInputConnection(triangles.GetOutputPort())
            finer.SetMaximumEdgeLength(surface.GetLength() / _EDGES_ACROSS)
            finer.SetMaximumTriangleArea(surface.GetLength() ** 2)
            finer.Update()
            surface = finer.GetOutput()
        shapes[key] = push_mesh(surface, node_route)
    return shapes


def _carry_voxels(
    node: slicer.vtkMRMLSegmentationNode, node_route: NodeRoute, grid: Grid | None
) -> tuple[Shapes, dict[str, int], Grid | None]:
    """The label map and the label of each segment, and the grid for later edits. No segment is cut off at its edge."""
    layers = segment_layers(node)
    drawn = [layer.labels.grid for layer in layers if layer.labels is not None]
    if drawn:
        finest = min(drawn, key=lambda own: own.spacing.prod())
        lattice = _as_fine_as(finest, grid or node_route.lattice_like(finest), node_route)
        if grid is None or lattice.shape != grid.shape:
            grid = covering(np.concatenate([node_route.direct.reach(probes(own)) for own in drawn]), lattice)
    shapes: Shapes = {}
    for layer in layers:
        image = slicer.vtkOrientedImageData()
        if layer.labels is not None:
            _fill(image, node_route, layer.labels, grid)
        shapes |= dict.fromkeys(layer.values, image)
    return shapes, {key: value for layer in layers for key, value in layer.values.items()}, grid


def _fill(image: slicer.vtkOrientedImageData, node_route: NodeRoute, labels: Volume, grid: Grid | None) -> None:
    """Slicer expects the layers to share one origin, and to differ only in extent."""
    assert grid is not None
    block = node_route.cover(labels.grid, grid)
    image.ShallowCopy(image_from(node_route.pull(labels, block, nearest=True, fill=0).array))
    start = np.rint(grid.index_of(block.index_to_world[:3, 3])).astype(int)
    image.SetExtent(np.stack([start, start + block.shape - 1], 1)[::-1].ravel().tolist())
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(grid.ijk_to_ras))


def _as_fine_as(own: Grid, lattice: Grid, node_route: NodeRoute) -> Grid:
    """The lattice with its voxels split along each axis on which they are wider than the carried ones."""
    carried_axes = best_affine(node_route.direct, own)[:3, :3] @ own.axes
    widths = np.linalg.norm(np.linalg.solve(carried_axes, lattice.axes), axis=0)
    parts = np.ceil(widths / _COARSER_AT_MOST).astype(int)
    split = np.diag([*1 / parts, 1])
    split[:3, 3] = (1 / parts - 1) / 2
    return Grid(tuple((parts * lattice.shape).tolist()), lattice.index_to_world @ split)
