"""Removes the parts of a deleted result that the Data module does not list, and so cannot delete with its folder."""

from __future__ import annotations

import slicer
import vtk

from AttGANRegistrationLib.cine.nodes import PART
from AttGANRegistrationLib.results import PREFIX
from AttGANRegistrationLib.scene.nodes import remove_nodes
from AttGANRegistrationLib.views.legends import has_our_colors

_PAGE_SIGNS = ("<!DOCTYPE html>", "AttGANRegistration is research software")  # in every format's report

_parts_of: dict[str, list[str]] = {}  # IDs of the nodes that may be of no use once the node of this ID has left


def watch_deletions() -> None:
    scene = slicer.mrmlScene
    scene.AddObserver(scene.NodeAboutToBeRemovedEvent, _note_parts)
    scene.AddObserver(scene.NodeRemovedEvent, _remove_parts, -10.0)  # after Slicer has removed those that it does
    scene.AddObserver(scene.EndImportEvent, lambda *_event: _remove_unused_pages())


@vtk.calldata_type(vtk.VTK_OBJECT)
def _note_parts(scene: slicer.vtkMRMLScene, _event: str, node: slicer.vtkMRMLNode) -> None:
    if scene.IsClosing():
        return
    if node.IsA("vtkMRMLVolumeNode"):  # Slicer keeps a display node that a legend refers to
        displays = list(filter(None, map(node.GetNthDisplayNode, range(node.GetNumberOfDisplayNodes()))))
        if any(map(has_our_colors, displays)):
            _parts_of[node.GetID()] = [display.GetID() for display in displays]
    elif node.IsA("vtkMRMLSequenceNode") and node.GetAttribute(PART):
        browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
        _parts_of[node.GetID()] = [it.GetID() for it in browsers if it.IsSynchronizedSequenceNodeID(node.GetID(), True)]


@vtk.calldata_type(vtk.VTK_OBJECT)
def _remove_parts(scene: slicer.vtkMRMLScene, _event: str, node: slicer.vtkMRMLNode) -> None:
    parts = map(scene.GetNodeByID, _parts_of.pop(node.GetID(), ()))
    remove_nodes([part for part in parts if part and not _is_in_use(part)])
    if node.GetAttribute(PREFIX + "figures") and not scene.IsClosing():
        _remove_unused_pages()


def _is_in_use(part: slicer.vtkMRMLNode) -> bool:
    if part.IsA("vtkMRMLSequenceBrowserNode"):
        sequences = slicer.util.getNodesByClass("vtkMRMLSequenceNode")
        return any(part.IsSynchronizedSequenceNodeID(it.GetID(), True) for it in sequences)
    return any(it.HasDisplayNodeID(part.GetID()) for it in slicer.util.getNodesByClass("vtkMRMLVolumeNode"))


def _remove_unused_pages() -> None:
    """A page holds pictures of the patient. Scenes of earlier releases have those of their deleted results."""
    used = {node.GetNodeReferenceID(PREFIX + "page") for node in slicer.mrmlScene.GetNodes()}
    texts = slicer.util.getNodesByClass("vtkMRMLTextNode")
    unused = [text for text in texts if text.GetHideFromEditors() and text.GetID() not in used]
    remove_nodes([text for text in unused if all(sign in text.GetText() for sign in _PAGE_SIGNS)])
