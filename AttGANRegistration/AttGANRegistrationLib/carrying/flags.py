"""Marks the structures of a copy that came out empty, cut or outside the other scan's view."""

from __future__ import annotations

import json

import numpy as np
import slicer
import vtk
from slicer.i18n import tr as _
from vtk.util.numpy_support import vtk_to_numpy

from attgan.geometry import Grid
from attgan.transforms.structure_flags import TAG, Flags, View, flag_labels, flag_sentences, flag_surface
from AttGANRegistrationLib.carrying.route import NodeRoute
from AttGANRegistrationLib.scene.image_data import array_of
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.segments import SURFACE, label_names, segment_layers
from AttGANRegistrationLib.scene.volumes import own_volume, read_volume

_CELLS_ACROSS = 64


def view_of(reference: slicer.vtkMRMLVolumeNode | None, grid: Grid | None, backwards: bool) -> View | None:
    """In the coordinates that a copy lands in. Only a scan has padding."""
    if reference is None or grid is None:
        return None
    is_scalar = reference.GetClassName() == "vtkMRMLScalarVolumeNode"
    if not is_scalar or reference.GetImageData().GetNumberOfScalarComponents() > 1:
        return View(grid)
    return View.of(own_volume(reference) if backwards else read_volume(reference))


def flag_label_map(
    copy: slicer.vtkMRMLLabelMapVolumeNode,
    node: slicer.vtkMRMLLabelMapVolumeNode,
    node_route: NodeRoute,
    view: View | None,
) -> None:
    take_turn()
    found = flag_labels(own_volume(node), node_route.landing, view, own_volume(copy))
    set_label_flags(copy, {label: flags.words for label, flags in found.items() if flags})


def set_label_flags(copy: slicer.vtkMRMLLabelMapVolumeNode, words: dict[int, str]) -> None:
    if words:
        copy.SetAttribute(TAG, json.dumps(words))


def flag_segments(
    copy: slicer.vtkMRMLSegmentationNode, node: slicer.vtkMRMLSegmentationNode, node_route: NodeRoute, view: View | None
) -> None:
    """No segment is ever cut: the copy reaches as far as its segments do."""
    segmentation = copy.GetSegmentation()
    is_voxels = segmentation.IsSourceRepresentationImageData()
    found = _voxel_flags(copy, node, node_route, view) if is_voxels else {}
    for key in segmentation.GetSegmentIDs():
        segment = segmentation.GetSegment(key)
        if flags := found[key] if is_voxels else _surface_flags(segment.GetRepresentation(SURFACE), view):
            segment.SetTag(TAG, flags.words)
        else:
            segment.RemoveTag(TAG)  # its original may be a flagged copy


def flags_on(node: slicer.vtkMRMLNode) -> dict[int | str, str]:
    """The words for each flagged structure of a copy, by label value or by segment ID."""
    if not node.IsA("vtkMRMLSegmentationNode"):
        return {int(label): words for label, words in json.loads(node.GetAttribute(TAG) or "{}").items()}
    segmentation = node.GetSegmentation()
    words = vtk.reference("")
    return {key: str(words) for key in segmentation.GetSegmentIDs() if segmentation.GetSegment(key).GetTag(TAG, words)}


def describe_flags(node: slicer.vtkMRMLNode) -> list[str]:
    return flag_sentences((_name(node, key), words) for key, words in flags_on(node).items())


def _name(node: slicer.vtkMRMLNode, key: int | str) -> str:
    name = (
        label_names(node, [key]).get(key) if isinstance(key, int) else node.GetSegmentation().GetSegment(key).GetName()
    )
    return f'"{name}"' if name else _("Label {value}").format(value=key)


def _voxel_flags(
    copy: slicer.vtkMRMLSegmentationNode, node: slicer.vtkMRMLSegmentationNode, node_route: NodeRoute, view: View | None
) -> dict[str, Flags]:
    found = {}
    kept = set()
    for layer in segment_layers(copy):
        present = np.unique(layer.labels.array) if layer.labels else ()
        kept |= {key for key, value in layer.values.items() if value in present}
    for layer in segment_layers(node):
        by_label = flag_labels(layer.labels, node_route.landing, view) if layer.labels else {}
        for key, value in layer.values.items():
            found[key] = Flags(empty=key not in kept, outside_view=by_label.get(value, Flags()).outside_view)
    return found


def _surface_flags(surface: vtk.vtkPolyData, view: View | None) -> Flags:
    if not surface.GetNumberOfPoints():
        return Flags(empty=True)
    return flag_surface(vtk_to_numpy(surface.GetPoints().GetData()), _inside(surface), view) if view else Flags()


def _inside(surface: vtk.vtkPolyData) -> np.ndarray:
    """Points spread evenly through what the surface encloses."""
    low, high = np.reshape(surface.GetBounds(), (3, 2)).T
    step = (high - low) / _CELLS_ACROSS
    if not step.all():
        return np.zeros((0, 3))
    stencil = vtk.vtkPolyDataToImageStencil()
    image = vtk.vtkImageStencilToImage()
    stencil.SetInputData(surface)
    stencil.SetOutputOrigin(low + step / 2)
    stencil.SetOutputSpacing(step)
    stencil.SetOutputWholeExtent([0, _CELLS_ACROSS - 1] * 3)
    image.SetInputConnection(stencil.GetOutputPort())
    image.Update()
    return np.asarray(low + step * (np.argwhere(array_of(image.GetOutput()))[:, ::-1] + 0.5))
