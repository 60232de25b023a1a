"""Outlines that were drawn on a cine show over any image. They step aside until the user's views are restored."""

from __future__ import annotations

from collections.abc import Collection

from AttGANRegistrationLib.cine.example import example_outlines
from AttGANRegistrationLib.cine.result import all_results
from AttGANRegistrationLib.cine.sequences import Node
from AttGANRegistrationLib.views import framing, state


def all_outlines() -> list[Node]:
    """Those that were drawn for a result, and those of the example."""
    nodes = [it for result in all_results() for it in (result.labels, result.endSystoleLabels)]
    return [it for it in nodes if it and it.IsA("vtkMRMLSegmentationNode")] + example_outlines()


def hide(but: Collection[Node] = ()) -> None:
    if not framing.slice_views():
        return
    show_again()
    hidden = 0
    for node in all_outlines():
        if node not in but and node.GetDisplayVisibility():
            node.SetDisplayVisibility(False)
            state.store_node(f"cineHidden.{hidden}", node)
            hidden += 1
    state.store("cineHidden", hidden)


def show_again() -> None:
    for number in range(state.recall("cineHidden") or 0):
        if node := state.recall_node(f"cineHidden.{number}"):
            node.SetDisplayVisibility(True)
            state.store_node(f"cineHidden.{number}", None)
