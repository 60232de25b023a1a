"""Nodes that only serve a slice view. They stay out of the Data tree, the selectors and the saved scene."""

from __future__ import annotations

from collections.abc import Iterable

import slicer

from AttGANRegistrationLib.results import PREFIX
from AttGANRegistrationLib.scene.nodes import remove_nodes

_PROP = PREFIX + "Prop"
_SOURCE = PREFIX + "source"


def add(
    class_name: str, display_class_name: str, views: Iterable[slicer.vtkMRMLSliceNode], source: slicer.vtkMRMLNode
) -> slicer.vtkMRMLDisplayableNode:
    node = getattr(slicer, class_name)()
    display = getattr(slicer, display_class_name)()
    for view in views:
        display.AddViewNodeID(view.GetID())
    display.SetVisibility2D(True)
    node.SetAttribute(_PROP, "true")
    node.SetSelectable(False)  # so that a markup placed on it does not snap to it
    for part in (display, node):
        part.SetHideFromEditors(True)
        part.SetSaveWithScene(False)
        slicer.mrmlScene.AddNode(part)
    node.SetAndObserveDisplayNodeID(display.GetID())
    node.SetNodeReferenceID(_SOURCE, source.GetID())
    return node


def remove_orphans(all_of_them: bool) -> None:
    is_present = slicer.mrmlScene.IsNodePresent
    remove_nodes([node for node in _all() if all_of_them or not is_present(node.GetNodeReference(_SOURCE))])


def remove_all() -> None:
    remove_nodes(_all())


def is_helper(node: slicer.vtkMRMLNode) -> bool:
    return bool(node.GetAttribute(_PROP))


def _all() -> list[slicer.vtkMRMLDisplayableNode]:
    return [node for node in slicer.util.getNodesByClass("vtkMRMLDisplayableNode") if is_helper(node)]
