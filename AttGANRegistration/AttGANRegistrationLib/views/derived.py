"""Volumes and models that are computed for a view. They lie in the result's folder for as long as they are shown."""

from __future__ import annotations

from collections.abc import Callable, Iterable

import slicer

from AttGANRegistrationLib.results import PREFIX, InspectionResult, all_results
from AttGANRegistrationLib.scene.nodes import remove_nodes
from AttGANRegistrationLib.views import state

_ROLES = ("before", "overlay", "checkerboard", "difference", "heatmap", "errorMap", "foldSurface")
_MADE_FROM = PREFIX + "madeFrom"


def node(
    result: InspectionResult, role: str, make: Callable[[], slicer.vtkMRMLNode], *sources: object
) -> slicer.vtkMRMLNode:
    """The node of this role. It is made again when one of its sources, nodes or plain values, has changed."""
    signature = repr([_state_of(source) for source in sources])
    made = state.recall_node(role)
    if made and made.GetAttribute(_MADE_FROM) == signature and made is result.node(role):
        return made
    remove_nodes([made] if made else [])
    made = result.keep(role, make())
    made.SetAttribute(_MADE_FROM, signature)
    state.store_node(role, made)
    return made


def remove_all_but(shown: Iterable[slicer.vtkMRMLNode | None] = ()) -> None:
    """Each result is asked too, since importing a scene replaces what the views remember."""
    made = {find(role) for find in (state.recall_node, *(it.node for it in all_results())) for role in _ROLES}
    remove_nodes(list(made - {None, *shown}))


def _state_of(source: object) -> object:
    if not isinstance(source, slicer.vtkMRMLVolumeNode):
        return source
    parent = source.GetParentTransformNode()
    return source.GetMTime(), source.GetImageData().GetMTime(), parent and parent.GetTransformToWorldMTime()
