"""Keeps the selectors in the slice views' controllers from changing the layers by themselves.

A selector acts as if the user had chosen when its volume is renamed or an earlier one is removed, and Slicer then
copies that layer to all linked views. When its own volume is removed, it takes a neighbour. The foreground's
opacity slider likewise passes on a value that was set for its view alone.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TypeAlias

import slicer
import vtk

Composite: TypeAlias = slicer.vtkMRMLSliceCompositeNode
VOLUME_ROLES = ("backgroundVolume", "foregroundVolume", "labelVolume")
_VOLUME_FLAGS = Composite.BackgroundVolumeFlag | Composite.ForegroundVolumeFlag | Composite.LabelVolumeFlag
_GUARDED_FLAGS = _VOLUME_FLAGS | Composite.ForegroundOpacityFlag

_holders: set[object] = set()
_usual_flags: dict[str, int] = {}  # by the ID of a guarded view's composite node, what linking would share
_layers_to_keep: dict[str, list[tuple[Composite, str, str | None]]] = {}  # by the ID of a volume that is leaving


def watch_layers() -> None:
    scene = slicer.mrmlScene
    scene.AddObserver(scene.NodeAddedEvent, _guard_new_view)
    # Before and after the selectors hear of it.
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _empty_its_layers, 100.0)
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _undo_the_selectors, -100.0)


def hold(holder: object, wanted: bool) -> None:
    """The views are guarded while anyone wants it. Linked ones still share their position and zoom."""
    if wanted:
        _holders.add(holder)
    else:
        _holders.discard(holder)
    _set_flags()


@contextmanager
def held() -> Iterator[None]:
    holder = object()
    hold(holder, True)
    try:
        yield
    finally:
        hold(holder, False)


def _composites() -> list[Composite]:
    return slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")


def _set_flags() -> None:
    for view in _composites():
        if _holders:
            usual = _usual_flags.setdefault(view.GetID(), view.GetInteractionFlagsModifier())
            view.SetInteractionFlagsModifier(usual & ~_GUARDED_FLAGS)
        elif view.GetID() in _usual_flags:
            view.SetInteractionFlagsModifier(_usual_flags.pop(view.GetID()))


@vtk.calldata_type(vtk.VTK_OBJECT)
def _guard_new_view(_scene: object, _event: str, node: slicer.vtkMRMLNode) -> None:
    if node.IsA("vtkMRMLSliceCompositeNode"):
        _set_flags()


@vtk.calldata_type(vtk.VTK_OBJECT)
def _empty_its_layers(scene: slicer.vtkMRMLScene, _event: str, node: slicer.vtkMRMLNode) -> None:
    if not _holders or not node.IsA("vtkMRMLVolumeNode") or scene.IsClosing():
        return
    layers = [(view, role) for view in _composites() for role in VOLUME_ROLES]
    for view, role in layers:
        if view.GetNodeReferenceID(role) == node.GetID():
            view.SetNodeReferenceID(role, None)
    _layers_to_keep[node.GetID()] = [(view, role, view.GetNodeReferenceID(role)) for view, role in layers]


@vtk.calldata_type(vtk.VTK_OBJECT)
def _undo_the_selectors(_scene: object, _event: str, node: slicer.vtkMRMLNode) -> None:
    """During batch processing they do not notice that a layer was emptied."""
    for view, role, volume_id in _layers_to_keep.pop(node.GetID(), ()):
        if view.GetNodeReferenceID(role) != volume_id:
            view.SetNodeReferenceID(role, volume_id)
