"""Slicer's sequences and their browsers."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeAlias

import slicer

from attgan.images.cine import Cine
from AttGANRegistrationLib.scene.image_data import image_from
from AttGANRegistrationLib.scene.nodes import add_node, all_or_nothing

Node: TypeAlias = slicer.vtkMRMLNode
SequenceNode: TypeAlias = slicer.vtkMRMLSequenceNode
Browser: TypeAlias = "slicer.vtkMRMLSequenceBrowserNode"  # Slicer may load that class after this file


def items(sequence: SequenceNode) -> list[Node]:
    return [sequence.GetNthDataNode(number) for number in range(sequence.GetNumberOfDataNodes())]


def index_values(sequence: SequenceNode) -> list[str]:
    return [sequence.GetNthIndexValue(number) for number in range(sequence.GetNumberOfDataNodes())]


def browser_of(node: Node | None) -> Browser | None:
    """The browser that plays this sequence, or that this node is a proxy of."""
    if node is None:
        return None
    browsers = slicer.util.getNodesByClass("vtkMRMLSequenceBrowserNode")
    key = node.GetID()
    return next((it for it in browsers if it.IsProxyNodeID(key) or it.IsSynchronizedSequenceNodeID(key, True)), None)


def proxy_of(sequence: SequenceNode | None) -> Node | None:
    browser = browser_of(sequence)
    return browser and browser.GetProxyNode(sequence)


def item_shown(sequence: SequenceNode, browser: Browser | None) -> int:
    if browser is None or browser.GetSelectedItemNumber() < 0:
        return 0
    value = browser.GetMasterSequenceNode().GetNthIndexValue(browser.GetSelectedItemNumber())
    return max(sequence.GetItemNumberFromIndexValue(value, False), 0)


@contextmanager
def showing(browser: Browser, item: int) -> Iterator[None]:
    before = browser.GetSelectedItemNumber()
    browser.SetSelectedItemNumber(item)
    try:
        yield
    finally:
        browser.SetSelectedItemNumber(before)


@contextmanager
def all_sequences_or_none() -> Iterator[None]:
    """As `all_or_nothing`. New sequences leave their browsers first, which would replace each proxy that is removed."""
    before = set(slicer.mrmlScene.GetNodes())
    with all_or_nothing():
        try:
            yield
        except BaseException:
            for sequence in reversed(slicer.util.getNodesByClass("vtkMRMLSequenceNode")):
                if (browser := browser_of(sequence)) and not {sequence, browser} <= before:
                    browser.RemoveSynchronizedSequenceNode(sequence.GetID())
            raise


def volume_nodes(cine: Cine) -> Iterator[Node]:
    """Outside the scene, and on the cine's memory: a sequence takes copies."""
    for frame in cine.frames:
        node = slicer.vtkMRMLScalarVolumeNode()
        node.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(cine.grid.ijk_to_ras))
        node.SetAndObserveImageData(image_from(frame, share=frame.flags.c_contiguous))
        yield node


def add_sequence(name: str, nodes: Iterable[Node], values: Sequence[str], like: SequenceNode) -> SequenceNode:
    """Its index has the name, unit and type of `like`, without which the two could not play together."""
    sequence = add_node("vtkMRMLSequenceNode", name)
    with slicer.util.NodeModify(sequence):
        sequence.SetIndexName(like.GetIndexName())
        sequence.SetIndexUnit(like.GetIndexUnit())
        sequence.SetIndexType(like.GetIndexType())
        sequence.SetNumericIndexValueTolerance(like.GetNumericIndexValueTolerance())
        for node, value in zip(nodes, values, strict=True):
            node.SetName(sequence.GetName())
            sequence.SetDataNodeAtValue(node, value)
    return sequence


def add_cine(cine: Cine, name: str, shown: int = 0) -> SequenceNode:
    """A sequence of whole volumes with its browser."""
    index = slicer.vtkMRMLSequenceNode()
    index.SetIndexName("time" if cine.time_unit else "frame")
    index.SetIndexUnit(cine.time_unit)
    sequence = add_sequence(name, volume_nodes(cine), [f"{time:.10g}" for time in cine.times], index)
    add_browser(sequence).SetSelectedItemNumber(shown)
    return sequence


def add_browser(sequence: SequenceNode) -> Browser:
    browser = add_node("vtkMRMLSequenceBrowserNode", f"{sequence.GetName()} browser")
    browser.SetAndObserveMasterSequenceNodeID(sequence.GetID())
    return browser
