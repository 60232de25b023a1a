"""Between a cine's motion and its two sequences of transforms."""

from __future__ import annotations

import numpy as np
import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Field, Mapping, Transform
from attgan.images.cine import Motion
from AttGANRegistrationLib.cine.nodes import CineNodes
from AttGANRegistrationLib.cine.sequences import Node, items
from AttGANRegistrationLib.scene.image_data import array_of
from AttGANRegistrationLib.scene.transform_nodes import LINEAR_INTERPOLATION, field_link, field_links
from AttGANRegistrationLib.scene.vtk_transforms import stored_grid

_ROUNDING_VOXELS = 1e-4


def transform_node(mapping: Mapping) -> Node:
    """Outside the scene. It holds the field alone, so Slicer saves its sequence as one image."""
    assert mapping.field is not None
    node = slicer.vtkMRMLTransformNode()
    node.SetAttribute(LINEAR_INTERPOLATION, "first")
    node.SetAndObserveTransformFromParent(field_link(mapping.field.grid, mapping.field.to_millimetres()))
    return node


def read_motion(result: CineNodes) -> Motion:
    forward = result.frames_of(result.transforms)
    inverse = result.frames_of(result.inverses)
    if not (forward and inverse):
        raise InputError(_("transforms of this result have been deleted"))
    transforms = (Transform(*map(_mapping, pair)) for pair in zip(forward, inverse, strict=True))
    return Motion(result.reference, tuple(transforms), result.report)


def restore_interpolation(result: CineNodes) -> None:
    """A field can be read back as cubic, which can fold one that was checked as linear."""
    for sequence in filter(None, (result.transforms, result.inverses)):
        for node in items(sequence):
            for link in field_links(node.GetTransformFromParent()):
                link.SetInterpolationModeToLinear()


def _mapping(node: Node) -> Mapping:
    links = field_links(node.GetTransformFromParent())
    if len(links) != 1:
        raise InputError(_("transforms of this result have been changed"))
    field = Field.from_millimetres(array_of(links[0].GetDisplacementGrid()), stored_grid(links[0]))
    for along in field.steps:  # motion within oblique slices must not come back with a trace across them
        if np.abs(along).max() < _ROUNDING_VOXELS:
            along[:] = 0
    return Mapping(np.eye(4), field)
