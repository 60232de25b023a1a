"""Adds the nodes of a cine's result, all or none. The views stay as they are."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.heart.analysis import Analysis
from attgan.images.cine import Cine, Motion
from AttGANRegistrationLib.cine import curves, measuring
from AttGANRegistrationLib.cine.fields import transform_node
from AttGANRegistrationLib.cine.nodes import PART
from AttGANRegistrationLib.cine.outlines import Segments, segmentation_node
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.cine.roles import CineRoles
from AttGANRegistrationLib.cine.sequences import (
    Node,
    add_browser,
    add_cine,
    add_sequence,
    all_sequences_or_none,
    browser_of,
    index_values,
    proxy_of,
    volume_nodes,
)
from AttGANRegistrationLib.scene.nodes import add_node
from AttGANRegistrationLib.views.heatmap import style_as_heatmap


@dataclass(frozen=True, eq=False)
class Origin:
    """What a run was started from. Without a `sequence` of the user's that it can play with, it gets a new one."""

    cine: Cine
    sequence: Node | None
    labels: dict[str, Node]  # by the role of the result's reference
    segments: Segments
    drawn: dict[int, list[str]]  # the structures that were drawn on each frame
    roles: CineRoles


def add_result(origin: Origin, motion: Motion, analysis: Analysis) -> CineResult:
    cine, figures = origin.cine, analysis.figures
    with all_sequences_or_none():
        name = slicer.mrmlScene.GetSubjectHierarchyNode().GenerateUniqueItemName(
            _("{cine} motion").format(cine=cine.name)
        )
        result = CineResult(add_node("vtkMRMLTableNode", _("{name} summary").format(name=name)))
        result.open_folder(name)
        result.refer("table.summary", result.anchor)
        for role, node in origin.labels.items():
            result.refer(role, node)
        if origin.sequence is None or origin.sequence.GetNumberOfDataNodes() != len(cine):
            result.keep("cine", add_cine(cine, _("{cine} stack").format(cine=cine.name), motion.reference))
            result.file_in_folder(proxy_of(result.cine))
        else:
            result.refer("cine", origin.sequence)
            if browser_of(origin.sequence) is None:
                add_browser(origin.sequence).SetSelectedItemNumber(motion.reference)
        estimated = figures["end_diastole_from"].startswith("estimated")
        run = {"name": name, "reference": motion.reference, "drawn": origin.drawn}
        run |= {"shape": cine.grid.shape, "indexToWorld": cine.grid.index_to_world.tolist()}
        run |= {"times": figures["times"], "timeUnit": cine.time_unit, "indexValues": index_values(result.cine)}
        result.store("run", run | {"fullest": figures["end_diastole"] if estimated else None})
        result.store("report", motion.report)
        result.store("roles", asdict(origin.roles))
        result.store("endDiastole", figures["end_diastole"])
        _add_sequences(result, name, origin.segments, motion, analysis)
        curves.write_figures(result, figures, origin.segments)
        measuring.note_as_measured(result)
    return result


def _add_sequences(result: CineResult, name: str, segments: Segments, motion: Motion, analysis: Analysis) -> None:
    browser = browser_of(result.cine)
    assert browser is not None

    def add(role: str, title: str, nodes: Iterable[Node]) -> Node:
        sequence = add_sequence(title.format(name=name), nodes, index_values(result.cine), result.cine)
        sequence.SetAttribute(PART, role)
        browser.AddSynchronizedSequenceNodeID(result.keep(role, sequence).GetID())
        result.file_in_folder(proxy := browser.GetProxyNode(sequence))
        return proxy

    add("transforms", _("{name} transforms"), (transform_node(it.forward) for it in motion.transforms))
    add("inverses", _("{name} inverses"), (transform_node(it.inverse) for it in motion.transforms))
    sizes = add("jacobians", _("{name} Jacobians"), volume_nodes(analysis.jacobians))
    style_jacobian(sizes, analysis.figures)
    display = add("corrected", _("{name} corrected"), volume_nodes(analysis.corrected)).GetDisplayNode()
    if like := browser.GetProxyNode(result.cine).GetDisplayNode():
        display.SetAndObserveColorNodeID(like.GetColorNodeID())
        display.AutoWindowLevelOff()
        display.SetWindowLevel(like.GetWindow(), like.GetLevel())
    if analysis.outlines:
        proxy = add(
            "segmentations", _("{name} outlines"), (segmentation_node(it, segments) for it in analysis.outlines)
        )
        proxy.SetDisplayVisibility(False)  # until the result is shown
        browser.SetSaveChanges(result.segmentations, True)


def style_jacobian(proxy: Node, figures: dict[str, Any] | None) -> None:
    is_heart = (figures or {}).get("heartbeat", True)
    style_as_heatmap(proxy, _("Size vs end-diastole") if is_heart else _("Size vs reference"), _words_for)
    legend = proxy.GetNthDisplayNode(proxy.GetNumberOfDisplayNodes() - 1)
    legend.SetSize(0.18, 0.28)  # in a wider one these short words are set so large that they touch


def _words_for(size: float) -> str:
    if size == 1:
        return _("same size")
    words = _("{factor}x larger") if size > 1 else _("{factor}x smaller")
    return words.format(factor=round(max(size, 1 / size)))
