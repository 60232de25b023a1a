"""Adding nodes to the scene."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import slicer

from attgan.geometry import Volume


def add_node(class_name: str, name: str) -> slicer.vtkMRMLNode:
    """A name that is taken gets a number, so a second result can be told from the first."""
    return slicer.mrmlScene.AddNewNodeByClass(class_name, slicer.mrmlScene.GenerateUniqueName(name))


def add_volume(volume: Volume, name: str, class_name: str = "vtkMRMLScalarVolumeNode") -> slicer.vtkMRMLVolumeNode:
    unique_name = slicer.mrmlScene.GenerateUniqueName(name)
    return slicer.util.addVolumeFromArray(volume.array, volume.grid.ijk_to_ras, unique_name, class_name)


@contextmanager
def all_or_nothing() -> Iterator[None]:
    """If the block raises, take out every node that it added."""
    scene = slicer.mrmlScene
    before = set(scene.GetNodes())
    try:
        yield
    except BaseException:
        remove_nodes([node for node in scene.GetNodes() if node not in before])
        raise


def remove_nodes(nodes: Sequence[slicer.vtkMRMLNode]) -> None:
    """Take the nodes out with their display and storage nodes, newest first: a legend must go before what it reads."""
    for node in reversed(nodes):
        parts = [node]
        for role in ("storage", "display"):
            parts += [node.GetNthNodeReference(role, n) for n in range(node.GetNumberOfNodeReferences(role))]
        for part in reversed(parts):
            if part is not None and slicer.mrmlScene.IsNodePresent(part):
                slicer.mrmlScene.RemoveNode(part)
