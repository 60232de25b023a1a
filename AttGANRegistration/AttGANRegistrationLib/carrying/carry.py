"""Carries a node from the moving side of a transform to the fixed side, or back."""

from __future__ import annotations

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from AttGANRegistrationLib.carrying.doses import file_in_study, is_dose
from AttGANRegistrationLib.carrying.flags import flag_label_map, flag_segments, view_of
from AttGANRegistrationLib.carrying.route import NodeRoute
from AttGANRegistrationLib.carrying.segmentations import carry_segmentation
from AttGANRegistrationLib.carrying.shapes import carry_markups, carry_model
from AttGANRegistrationLib.carrying.volumes import carry_volume
from AttGANRegistrationLib.scene.nodes import all_or_nothing
from AttGANRegistrationLib.scene.pacing import take_turn
from AttGANRegistrationLib.scene.routes import Frame
from AttGANRegistrationLib.scene.volumes import check_in_scene, check_voxels, own_grid, read_grid

# By exact class: a subclass, such as a tensor volume or a fibre bundle, holds directions that would have to turn.
_VOLUME_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLLabelMapVolumeNode", "vtkMRMLVectorVolumeNode")


def carry(
    node: slicer.vtkMRMLDisplayableNode,
    transform: slicer.vtkMRMLTransformNode,
    *,
    source_frame: Frame | None = None,
    target_frame: Frame | None = None,
    inverse: slicer.vtkMRMLTransformNode | None = None,
    backwards: bool = False,
    reference: slicer.vtkMRMLVolumeNode | None = None,
    name: str,
) -> slicer.vtkMRMLDisplayableNode:
    """Add a copy of the node on the other side of `transform`, which aligns the moving volume in place of its parent.

    Forward, the node enters through `source_frame`, the parent that the moving volume had, and lands in the world.
    Backwards, it lands in the moving volume's own coordinates, under `target_frame`. `inverse` is the transform's
    stored inverse. Images land on the grid of `reference`, or on one like their own; a dose takes only its axes,
    and its study. Structures are flagged against its view.
    """
    _check(node, "vtkMRMLTransformableNode", _("choose a volume, label map, segmentation, markup or model to carry"))
    for given in (transform, inverse or transform):
        _check(given, "vtkMRMLTransformNode", _("only a transform node can carry other nodes"))
    grid = None
    if reference is not None:
        _check(reference, "vtkMRMLVolumeNode", _("the reference must be a volume node"))
        check_voxels(reference)
        grid = own_grid(reference) if backwards else read_grid(reference)
    node_route = (
        NodeRoute.back(node, transform, inverse) if backwards else NodeRoute.on(node, transform, inverse, source_frame)
    )
    take_turn()

    with all_or_nothing():
        if node.GetClassName() in _VOLUME_CLASSES:
            copy = carry_volume(node, node_route, grid, name)
            if node.IsA("vtkMRMLLabelMapVolumeNode"):
                flag_label_map(copy, node, node_route, view_of(reference, grid, backwards))
        elif node.IsA("vtkMRMLSegmentationNode"):
            copy = carry_segmentation(node, node_route, grid, name)
            flag_segments(copy, node, node_route, view_of(reference, grid, backwards))
        elif node.IsA("vtkMRMLMarkupsNode"):
            copy = carry_markups(node, node_route, name)
        elif node.GetClassName() == "vtkMRMLModelNode":
            copy = carry_model(node, node_route, name)
        else:
            message = _('"{name}" is a {kind}; only volumes, label maps, segmentations, markups and models are carried')
            raise InputError(message.format(name=node.GetName(), kind=node.GetClassName()))
        if backwards and target_frame is not None:
            copy.SetAndObserveTransformNodeID(target_frame.GetID())
        if is_dose(node):
            file_in_study(copy, node, reference)
    return copy


def _check(node: object, class_name: str, message: str) -> None:
    if not isinstance(node, getattr(slicer, class_name)):
        raise InputError(message)
    check_in_scene(node)
