"""Masks from label maps, volumes, segments and ROIs."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from AttGANRegistrationLib.scene.resampling import covering, harden, probes, resample
from AttGANRegistrationLib.scene.routes import Frame, Route, route_to
from AttGANRegistrationLib.scene.segments import segment_layers
from AttGANRegistrationLib.scene.volumes import check_in_scene, check_volume, own_volume


def read_mask(node: slicer.vtkMRMLDisplayableNode, segment_id: str, like: Volume, frame: Frame | None = None) -> Volume:
    """Ones and zeros in the frame, in which `like` lies too. An ROI comes on `like.grid`, the others on their own.

    `segment_id` is a segment's ID or name, or "" for all segments.
    """
    if isinstance(node, slicer.vtkMRMLMarkupsROINode):
        return _from_roi(node, like, frame)
    if isinstance(node, slicer.vtkMRMLSegmentationNode):
        mask = _from_segments(node, segment_id, like)
    elif isinstance(node, slicer.vtkMRMLScalarVolumeNode):
        check_volume(node, _("mask"))
        volume = own_volume(node)
        mask = Volume(((volume.array > 0) | (volume.array < 0)).view(np.uint8), volume.grid, volume.name)  # not NaN
    else:
        message = _("a mask must be a label map, volume, segmentation or ROI node, not a {kind}")
        raise InputError(message.format(kind=type(node).__name__))
    mask = harden(mask, route_to(node, frame), nearest=True, fill=0)
    if not mask.array.any():
        raise InputError(_('the mask "{name}" is empty').format(name=node.GetName()))
    return mask


def roi_box(size: np.ndarray, object_to_frame: np.ndarray) -> Grid:
    """A box about the object's origin, as a grid of one voxel."""
    return Grid((1, 1, 1), object_to_frame @ np.diag([*size, 1]))


def _from_roi(node: slicer.vtkMRMLMarkupsROINode, like: Volume, frame: Frame | None) -> Volume:
    """The box that the views show, which stays a box under a parent that bends."""
    check_in_scene(node)
    name = node.GetName()
    if not node.GetNumberOfDefinedControlPoints() or min(node.GetSize()) <= 0:
        raise InputError(_('the ROI "{name}" has not been placed').format(name=name))
    box = roi_box(node.GetSize(), slicer.util.arrayFromVTKMatrix(node.GetObjectToWorldMatrix()))
    outside = int(node.GetInsideOut())
    inside = Volume(np.full(box.shape, 1 - outside, np.uint8), box, name)
    mask = resample(inside, like.grid, Route.between(frame, None), nearest=True, fill=outside)
    if not mask.array.any():
        raise InputError(_('the ROI "{name}" selects no voxel of "{image}"').format(name=name, image=like.name))
    return mask


def _from_segments(node: slicer.vtkMRMLSegmentationNode, segment_id: str, like: Volume) -> Volume:
    check_in_scene(node)
    chosen = _chosen_segments(node, segment_id)
    parts = []
    for layer in segment_layers(node, like.grid.spacing.min()):
        if layer.labels is not None:
            inside = np.isin(layer.labels.array, [value for key, value in layer.values.items() if key in chosen])
            parts += [Volume(inside.view(np.uint8), layer.labels.grid)] if inside.any() else []
    if not parts:
        raise InputError(_('the mask "{name}" is empty').format(name=node.GetName()))
    finest = min((part.grid for part in parts), key=lambda grid: grid.spacing.prod())
    grid = covering(np.concatenate([probes(part.grid, 2) for part in parts]), finest)
    union = np.zeros(grid.shape, np.uint8)
    for part in parts:
        union |= resample(part, grid, Route(), nearest=True, fill=0).array
    return Volume(union, grid, node.GetName())


def _chosen_segments(node: slicer.vtkMRMLSegmentationNode, segment_id: str) -> list[str]:
    segmentation = node.GetSegmentation()
    every = list(segmentation.GetSegmentIDs())
    if not segment_id or segment_id in every:
        return [segment_id] if segment_id else every
    named = [key for key in every if segmentation.GetSegment(key).GetName() == segment_id]
    if len(named) != 1:
        several = _('"{name}" has several segments called "{segment}"; give the ID of one')
        message = several if named else _('"{name}" has no segment "{segment}"')
        raise InputError(message.format(name=node.GetName(), segment=segment_id))
    return named
