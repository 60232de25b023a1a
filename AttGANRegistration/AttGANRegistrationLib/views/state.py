"""What the views remember. It is kept in one hidden node, so a saved scene has it too."""

from __future__ import annotations

import json
from typing import Any

import slicer

from AttGANRegistrationLib.results import SCENE_FORMAT_VERSION

_TAG, _CLASS = "AttGANRegistrationViews", "vtkMRMLScriptedModuleNode"


def recall(name: str) -> Any:
    node = _find()
    return json.loads(node.GetParameter(name) or "null") if node else None


def store(name: str, value: Any) -> None:
    _find_or_add().SetParameter(name, json.dumps(value))


def recall_node(role: str) -> slicer.vtkMRMLNode | None:
    node = _find()
    return node.GetNodeReference(role) if node else None


def store_node(role: str, value: slicer.vtkMRMLNode | None) -> None:
    """As a reference: a node can get another ID when its scene is loaded."""
    _find_or_add().SetNodeReferenceID(role, value and value.GetID())


def _find() -> slicer.vtkMRMLScriptedModuleNode | None:
    return slicer.mrmlScene.GetSingletonNode(_TAG, _CLASS)


def _find_or_add() -> slicer.vtkMRMLScriptedModuleNode:
    if (node := _find()) is None:
        node = slicer.vtkMRMLScriptedModuleNode()
        node.SetSingletonTag(_TAG)
        node.SetName(_TAG)
        node = slicer.mrmlScene.AddNode(node)
    node.SetParameter("formatVersion", SCENE_FORMAT_VERSION)
    return node
