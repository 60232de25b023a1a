"""The user's nodes for one registration or inspection, checked and read as the engine's types."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.job import Points
from AttGANRegistrationLib.scene.masks import read_mask
from AttGANRegistrationLib.scene.segments import read_points, read_structures
from AttGANRegistrationLib.scene.volumes import check_volume, read_volume

Node: TypeAlias = slicer.vtkMRMLNode
Mask = Any
"""A label map, ROI or segmentation; or a segmentation with the name or ID of one segment."""
FrameOf = Callable[[Node], Any]
"""For a node of the moving image, the transform in whose coordinates it is read. None is the world."""
Guides = tuple[Points, Points]
"""The fixed ones and the moving ones, paired by row."""

MASK_ROLES = ("fixedMask", "movingMask", "fixedIgnore", "movingIgnore")
_LABEL_CLASSES = ("vtkMRMLScalarVolumeNode", "vtkMRMLSegmentationNode")


@dataclass(frozen=True)
class InputNodes:
    fixed: Node = None
    moving: Node = None
    movingLabels: Node = None
    fixedLabels: Node = None
    movingPoints: Node = None
    fixedPoints: Node = None
    fixedMask: Mask = None
    movingMask: Mask = None
    fixedIgnore: Mask = None
    movingIgnore: Mask = None
    fixedGuides: Node = None
    movingGuides: Node = None

    @classmethod
    def with_segments(cls, nodes: dict[str, Node | None], segments: dict[str, str]) -> InputNodes:
        return cls(
            **{role: (node, segments[role]) if node and segments.get(role) else node for role, node in nodes.items()}
        )

    def segment_of(self, role: str) -> str:
        return _node_and_segment(getattr(self, role))[1]

    def by_role(self) -> dict[str, Node]:
        return {role: _node_and_segment(given)[0] for role, given in vars(self).items() if given is not None}

    def drawn_on(self, volume: Node) -> list[Node]:
        """The labels, landmarks, guides and masks of one of the two volumes."""
        side = "fixed" if volume is self.fixed else "moving"
        return [node for role, node in self.by_role().items() if role.startswith(side) and role != side]

    def without_leftovers(self) -> InputNodes:
        """Without the nodes that are of no use since another was deleted."""
        needs = {"fixedPoints": "movingPoints", "movingPoints": "fixedPoints"}
        needs |= {"fixedGuides": "movingGuides", "movingGuides": "fixedGuides"}
        needs |= {role: _masked_side(role) for role in MASK_ROLES}
        return replace(self, **{role: None for role, other in needs.items() if getattr(self, other) is None})

    def check(self) -> None:
        """Raise `InputError` for the first reason why these nodes cannot be used together."""
        if self.fixed is not None and self.fixed is self.moving:
            raise InputError(_("choose two different volumes as fixed and moving"))
        for role, node in self.by_role().items():
            if role.endswith(("Points", "Guides")):
                check_node(node, role, "vtkMRMLMarkupsNode")
            elif role in MASK_ROLES:
                check_node(node, role, *_LABEL_CLASSES, "vtkMRMLMarkupsROINode")
                if getattr(self, _masked_side(role)) is None:
                    raise InputError(_('the mask "{name}" needs the volume that it masks').format(name=node.GetName()))
            elif role.endswith("Labels") and not isinstance(node, slicer.vtkMRMLVolumeNode):
                check_node(node, role, *_LABEL_CLASSES)
            else:
                check_volume(node, role)
        if (self.fixedPoints is None) != (self.movingPoints is None):
            raise InputError(_("landmarks are scored in pairs, so choose both the fixed and the moving ones"))
        words = _("landmarks are paired by row, but there are {fixed} fixed and {moving} moving ones")
        _check_counts(self.fixedPoints, self.movingPoints, words)
        if (self.fixedGuides is None) != (self.movingGuides is None):
            raise InputError(_("guides come in pairs, so choose both the fixed and the moving ones"))
        words = _("guides are paired by row, but there are {fixed} fixed and {moving} moving ones")
        _check_counts(self.fixedGuides, self.movingGuides, words)

    def read(self, frame_of: FrameOf) -> tuple[dict[str, Any], dict[str, Volume]]:
        """Copies, by the engine's names: the images, structures and points of a `Subject`; and the masks."""
        parts: dict[str, Any] = {}
        masks: dict[str, Volume] = {}
        for side, frame in (("fixed", lambda _node: None), ("moving", frame_of)):
            node, labels, points = (getattr(self, side + kind) for kind in ("", "Labels", "Points"))
            image = parts[side] = node and read_volume(node, frame(node))
            parts[f"{side}_structures"] = read_structures(labels, image, frame(labels)) if labels else ()
            parts[f"{side}_points"] = points and read_points(points, frame(points))
            for kind in ("Mask", "Ignore"):
                if given := getattr(self, side + kind):
                    mask, segment = _node_and_segment(given)
                    masks[f"{side}_{kind.lower()}"] = read_mask(mask, segment, image, frame(mask))
        return parts, masks

    def read_guides(self, frame_of: FrameOf) -> Guides | None:
        if self.fixedGuides is None:
            return None
        return read_points(self.fixedGuides), read_points(self.movingGuides, frame_of(self.movingGuides))


def read_region(given: Mask, fixed: Volume) -> Volume:
    """A mask of the fixed image, where the views show it."""
    node, segment = _node_and_segment(given)
    check_node(node, "region", *_LABEL_CLASSES, "vtkMRMLMarkupsROINode")
    return read_mask(node, segment, fixed)


def check_node(node: Any, role: str, *class_names: str) -> None:
    if not isinstance(node, slicer.vtkMRMLNode) or not any(map(node.IsA, class_names)):
        words = _("{role} must be a {wanted}, not a {given}")
        raise InputError(words.format(role=role, wanted=" / ".join(class_names), given=type(node).__name__))
    if not slicer.mrmlScene.IsNodePresent(node):
        raise InputError(_('"{name}" is not in the scene').format(name=node.GetName()))


def is_under(node: Node | None, transform: slicer.vtkMRMLTransformNode) -> bool:
    parent = node and node.GetParentTransformNode()
    return parent is not None and (parent is transform or is_under(parent, transform))


def _check_counts(fixed: Node | None, moving: Node | None, words: str) -> None:
    if fixed is not None and moving is not None:
        counts = {"fixed": fixed.GetNumberOfControlPoints(), "moving": moving.GetNumberOfControlPoints()}
        if counts["fixed"] != counts["moving"]:
            raise InputError(words.format(**counts))


def _masked_side(role: str) -> str:
    return role.removesuffix("Mask").removesuffix("Ignore")


def _node_and_segment(given: Any) -> tuple[Node, str]:
    return given if isinstance(given, tuple) else (given, "")
