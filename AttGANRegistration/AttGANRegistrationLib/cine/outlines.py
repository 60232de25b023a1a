"""Between label maps or segmentations and the engine's outlines. A structure's key is the ID of its segment."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.heart.outlines import Outline
from AttGANRegistrationLib.cine.sequences import Node
from AttGANRegistrationLib.scene.image_data import image_from
from AttGANRegistrationLib.scene.inputs import check_node
from AttGANRegistrationLib.scene.resampling import resample
from AttGANRegistrationLib.scene.routes import Route, route_to
from AttGANRegistrationLib.scene.segments import GEOMETRY, LABELMAP, geometry_text, read_structures, segment_layers

Segments = dict[str, slicer.vtkSegment]
"""Names, colours and tags without shapes. Each has a label value of its own."""


def segments_of(node: Node) -> Segments:
    check_node(node, "labels", "vtkMRMLLabelMapVolumeNode", "vtkMRMLSegmentationNode")
    return described([node]) if node.IsA("vtkMRMLSegmentationNode") else _segments_of_label_map(node)


def described(segmentations: list[Node]) -> Segments:
    """All their segments, each as the first that has it describes it."""
    segments: Segments = {}
    for segmentation in (node.GetSegmentation() for node in segmentations):
        for key in (key for key in segmentation.GetSegmentIDs() if key not in segments):
            taken = {it.GetLabelValue() for it in segments.values()}
            original = segmentation.GetSegment(key)
            segments[key] = slicer.vtkSegment()
            segments[key].DeepCopyMetadata(original)
            segments[key].SetLabelValue(max(taken) + 1 if (own := original.GetLabelValue()) in taken else own)
    return segments


def values_of(segments: Segments) -> dict[str, int]:
    return {key: segment.GetLabelValue() for key, segment in segments.items()}


def key_of(segments: Segments, wanted: Any, owner: str) -> str:
    """`wanted` is the ID, the name or the label value of one segment."""
    if wanted in segments:
        return wanted
    found = [key for key, it in segments.items() if wanted in (it.GetName(), it.GetLabelValue())]
    if len(found) != 1:
        words = _('"{owner}" has several structures "{name}"') if found else _('"{owner}" has no structure "{name}"')
        raise InputError(words.format(owner=owner, name=wanted))
    return found[0]


def read_outline(node: Node, grid: Grid, values: dict[str, int]) -> Outline:
    """A copy on the cine's grid, in which each structure has the value that `values` gives its key."""
    layers: list[tuple[Volume | None, dict[str, int]]]
    if node.IsA("vtkMRMLSegmentationNode"):
        layers = [(it.labels, it.values) for it in segment_layers(node, grid.spacing.min())]
        pull = route_to(node, None).inverse()
    else:
        layers = [(read_structures(node, None)[0].labels, values_of(_segments_of_label_map(node)))]
        pull = Route()
    outline = []
    for labels, own in layers:
        renumbered = np.zeros(grid.shape, np.min_scalar_type(max(values.values(), default=0)))
        if labels is not None:
            placed = resample(labels, grid, pull, nearest=True, fill=0).array
            for key, value in own.items():
                renumbered[placed == value] = values[key]
        outline.append(Volume(renumbered, grid, node.GetName()))
    return tuple(outline)


def segmentation_node(outline: Outline, segments: Segments) -> Node:
    """Outside the scene. It has every segment, be it empty in this frame."""
    node = slicer.vtkMRMLSegmentationNode()
    grid = outline[0].grid
    segmentation = node.GetSegmentation()
    segmentation.SetSourceRepresentationName(LABELMAP)
    segmentation.SetConversionParameter(GEOMETRY, geometry_text(grid))
    images = [_image_of(layer) for layer in outline]
    for key, like in segments.items():
        segment = slicer.vtkSegment()
        value = like.GetLabelValue()
        segment.DeepCopyMetadata(like)
        segment.SetLabelValue(value)
        holders = (image for image, layer in zip(images, outline, strict=True) if (layer.array == value).any())
        segment.AddRepresentation(LABELMAP, next(holders, images[0]))
        segmentation.AddSegment(segment, key)
    return node


def _image_of(layer: Volume) -> slicer.vtkOrientedImageData:
    image = slicer.vtkOrientedImageData()
    image.ShallowCopy(image_from(layer.array))
    image.SetImageToWorldMatrix(slicer.util.vtkMatrixFromArray(layer.grid.ijk_to_ras))
    return image


def _segments_of_label_map(node: Node) -> Segments:
    (layer,) = read_structures(node, None)
    table = node.GetDisplayNode() and node.GetDisplayNode().GetColorNode()
    segments = {}
    for value in map(int, np.unique(layer.labels.array[layer.labels.array != 0])):
        if value < 0:
            raise InputError(_('"{name}" has negative labels').format(name=node.GetName()))
        segment = segments[f"Label_{value}"] = slicer.vtkSegment()
        segment.SetName(layer.names.get(value) or _("Label {value}").format(value=value))
        segment.SetLabelValue(value)
        if table and value < table.GetNumberOfColors() and table.GetColor(value, color := [0.0] * 4):
            segment.SetColor(color[:3])
        if value in layer.names and table.GetTerminologyCategory(value):
            segment.SetTerminology(table.GetTerminologyAsString(value))
    return segments
