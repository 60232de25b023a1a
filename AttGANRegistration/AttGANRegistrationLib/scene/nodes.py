"""Adding nodes to the scene."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import slicer
import vtk

from attgan.geometry import Volume
from AttGANRegistrationLib.scene import layer_guard
from AttGANRegistrationLib.scene.pacing import take_turn


def free_name(name: str) -> str:
    """A name that is taken gets a number, so a second result can be told from the first."""
    numbered = (f"{name}_{number}" for number in itertools.count(1))
    return next(it for it in itertools.chain([name], numbered) if slicer.mrmlScene.GetFirstNodeByName(it) is None)


def add_node(class_name: str, name: str) -> slicer.vtkMRMLNode:
    return slicer.mrmlScene.AddNewNodeByClass(class_name, free_name(name))


def add_volume(volume: Volume, name: str, class_name: str = "vtkMRMLScalarVolumeNode") -> slicer.vtkMRMLVolumeNode:
    return slicer.util.addVolumeFromArray(volume.array, volume.grid.ijk_to_ras, free_name(name), class_name)


def add_volume_without_window(volume: Volume, name: str) -> slicer.vtkMRMLScalarVolumeNode:
    """For one whose window is set next. That spares Slicer a histogram of every voxel."""
    node = add_node("vtkMRMLScalarVolumeNode", name)
    node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(volume.grid.ijk_to_ras))
    take_turn()
    node.CreateDefaultDisplayNodes()
    node.GetDisplayNode().AutoWindowLevelOff()
    slicer.util.updateVolumeFromArray(node, volume.array)
    take_turn()
    return node


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """If the block raises, take out every node and folder that it added."""
    scene = slicer.mrmlScene
    before = set(scene.GetNodes())
    items_before = _top_items()
    try:
        yield
    except BaseException:
        remove_nodes([node for node in scene.GetNodes() if node not in before])
        for folder in _top_items() - items_before:
            scene.GetSubjectHierarchyNode().RemoveItem(folder)
        raise


def _top_items() -> set[int]:
    tree = slicer.mrmlScene.GetSubjectHierarchyNode()
    items = vtk.vtkIdList()
    tree.GetItemChildren(tree.GetSceneItemID(), items)
    return {items.GetId(index) for index in range(items.GetNumberOfIds())}


def remove_nodes(nodes: Sequence[slicer.vtkMRMLNode]) -> None:
    """Take the nodes out, newest first, with their display and storage nodes. A layer that showed one stays empty."""
    for node in reversed(nodes):
        with layer_guard.held():
            _remove_node(node)
        take_turn()


def _remove_node(node: slicer.vtkMRMLNode) -> None:
    roles = ("storage", "display")
    parts = [node.GetNthNodeReference(role, n) for role in roles for n in range(node.GetNumberOfNodeReferences(role))]
    legends = [part for part in parts if isinstance(part, slicer.vtkMRMLColorLegendDisplayNode)]
    # A legend must go before what it reads. A view would give a volume a new display node if that went first.
    for part in (*legends, node, *parts):
        if part is not None and slicer.mrmlScene.IsNodePresent(part):
            slicer.mrmlScene.RemoveNode(part)
            if part in legends:
                take_turn()
