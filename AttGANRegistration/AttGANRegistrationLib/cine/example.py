"""A generated beating heart to try the module on."""

from __future__ import annotations

import re

import slicer
from slicer.i18n import tr as _

from attgan.heart.phantom import contracting_heart
from AttGANRegistrationLib.cine.outlines import segmentation_node
from AttGANRegistrationLib.cine.roles import STRUCTURE_ROLES, CineRoles
from AttGANRegistrationLib.cine.sequences import Node, add_cine, all_sequences_or_none
from AttGANRegistrationLib.scene.nodes import add_node

_COLORS = ((0.9, 0.25, 0.2), (0.95, 0.7, 0.1), (0.25, 0.6, 1.0))


def add_beating_heart() -> tuple[Node, Node, CineRoles]:
    """The cine, its outlines on the first frame, and their roles."""
    heart = contracting_heart(16, (5, 112, 112), noise=0.02)
    segments = {}
    names = (_("Cavity"), _("Myocardium"), _("Right ventricle"))
    for role, name, color, value in zip(STRUCTURE_ROLES, names, _COLORS, heart.roles.labels.values(), strict=True):
        segment = segments[role] = slicer.vtkSegment()
        segment.SetName(name)
        segment.SetColor(color)
        segment.SetLabelValue(value)
    with all_sequences_or_none():
        sequence = add_cine(heart.cine, _("Example heart"))
        outlines = add_node("vtkMRMLSegmentationNode", _outlines_name())
        outlines.CopyContent(segmentation_node(heart.outlines[0], segments))
        outlines.CreateDefaultDisplayNodes()
    return sequence, outlines, CineRoles(*STRUCTURE_ROLES)


def example_outlines() -> list[Node]:
    """Once they are renamed, they are the user's."""
    nodes = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
    return [node for node in nodes if re.fullmatch(rf"{re.escape(_outlines_name())}(_\d+)?", node.GetName() or "")]


def _outlines_name() -> str:
    return _("Example heart at end-diastole")
