"""Label maps, segmentations and landmarks, as they are scored."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.inspection.subject import LabelLayer
from attgan.job import Points
from AttGANRegistrationLib.reading.resampling import harden
from AttGANRegistrationLib.reading.routes import Frame, route_to
from AttGANRegistrationLib.reading.segments import segment_layers
from AttGANRegistrationLib.reading.volumes import check_in_scene, check_volume, own_volume


def read_structures(
    node: slicer.vtkMRMLDisplayableNode, like: Volume | None, frame: Frame | None = None
) -> tuple[LabelLayer, ...]:
    """From a label map or a segmentation, drawn on the image `like`. Each layer keeps its own voxel size."""
    if isinstance(node, slicer.vtkMRMLSegmentationNode):
        return _from_segmentation(node, like, frame)
    if not isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        message = _("structures must be a label map or segmentation node, not a {kind}")
        raise InputError(message.format(kind=type(node).__name__))
    check_volume(node, _("labels"))
    labels = harden(own_volume(node), route_to(node, frame), nearest=True, fill=0)
    values = np.unique(labels.array)
    if not (np.isfinite(values) & (values == np.rint(values))).all():
        raise InputError(_('"{name}" is not a label map: it holds fractions').format(name=node.GetName()))
    return (LabelLayer(labels, label_names(node, [int(value) for value in values if value])),)


def read_points(node: slicer.vtkMRMLMarkupsNode, frame: Frame | None = None) -> Points:
    if not isinstance(node, slicer.vtkMRMLMarkupsNode):
        raise InputError(_("points must be a markups node, not a {kind}").format(kind=type(node).__name__))
    check_in_scene(node)
    name, rows = node.GetName(), range(node.GetNumberOfControlPoints())
    if not rows:
        raise InputError(_('"{name}" has no points').format(name=name))
    labels = tuple(map(node.GetNthControlPointLabel, rows))
    for row in rows:
        if node.GetNthControlPointPositionStatus(row) != node.PositionDefined:
            message = _('point {row} ("{label}") of "{name}" is not placed, and points are paired by row')
            raise InputError(message.format(row=row + 1, label=labels[row], name=name))
    return Points(route_to(node, frame).place(slicer.util.arrayFromMarkupsControlPoints(node), name), labels)


def _from_segmentation(
    node: slicer.vtkMRMLSegmentationNode, like: Volume | None, frame: Frame | None
) -> tuple[LabelLayer, ...]:
    check_in_scene(node)
    segmentation, push = node.GetSegmentation(), route_to(node, frame)
    layers = tuple(
        LabelLayer(
            harden(layer.labels, push, nearest=True, fill=0),
            {value: segmentation.GetSegment(key).GetName() or key for key, value in layer.values.items()},
            paired_by_name=True,
        )
        for layer in segment_layers(node, np.inf if like is None else like.grid.spacing.min())
        if layer.labels is not None
    )
    if not layers:
        raise InputError(_('"{name}" is empty').format(name=node.GetName()))
    return layers


def label_names(node: slicer.vtkMRMLScalarVolumeNode, values: list[int]) -> dict[int, str]:
    """Slicer's built-in tables, which no scene saves, would call any label 3 "skin"."""
    table = node.GetDisplayNode() and node.GetDisplayNode().GetColorNode()
    if not node.IsA("vtkMRMLLabelMapVolumeNode") or table is None or not table.GetSaveWithScene():
        return {}
    names = {value: table.GetColorName(value) for value in values if 0 < value < table.GetNumberOfColors()}
    return {value: name for value, name in names.items() if name}
