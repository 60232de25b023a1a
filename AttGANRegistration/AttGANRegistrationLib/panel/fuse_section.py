"""Labelling the fixed volume from a list of atlases."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from attgan.settings import Settings
from AttGANRegistrationLib.jobs.fuse import FusedLabels, Fusion
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import Launcher, obstacle, say
from AttGANRegistrationLib.panel.status_strip import StatusStrip
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.scene.inputs import Node

_COUNT = "atlasCount"  # The list is kept in the parameter node, and so is saved with the scene.
_ROLES = ("atlas{}", "atlas{}Labels")


class FuseSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, launcher: Launcher, strip: StatusStrip) -> None:
        self._ui = ui
        self._logic = logic
        self._launcher = launcher
        self._strip = strip
        ui.atlasTable.horizontalHeader().setSectionResizeMode(qt.QHeaderView.Stretch)
        for selector in (ui.atlasSelector, ui.atlasLabelsSelector):
            selector.setMRMLScene(slicer.mrmlScene)
            selector.connect("currentNodeChanged(vtkMRMLNode*)", self._enable_buttons)
        ui.atlasTable.connect("itemSelectionChanged()", self._enable_buttons)
        ui.addAtlasButton.connect("clicked()", self._add)
        ui.removeAtlasButton.connect("clicked()", self._remove)
        ui.fuseButton.connect("clicked()", lambda: launcher.launch(self._fuse))

    def refresh(self) -> None:
        ui = self._ui
        atlases = self._atlases()
        ui.atlasTable.setRowCount(len(atlases))
        for row, atlas in enumerate(atlases):
            for column, node in enumerate(atlas):
                ui.atlasTable.setItem(row, column, qt.QTableWidgetItem(node.GetName()))
        ui.atlasTable.visible = bool(atlases)
        chosen = self._parameters()
        against = obstacle(
            lambda: Fusion(chosen.inputs.fixed, atlases, Settings.from_preset(**chosen.settings)).check()
        )
        ui.fuseSection.enabled = not self._launcher.busy
        ui.fuseButton.enabled = not against
        say(ui.fuseStatusLabel, against)
        self._enable_buttons()

    def _enable_buttons(self, *_node: Node) -> None:
        self._ui.addAtlasButton.enabled = all(self._chosen())
        self._ui.removeAtlasButton.enabled = bool(self._ui.atlasTable.selectedItems())

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _chosen(self) -> tuple[Node, Node]:
        return self._ui.atlasSelector.currentNode(), self._ui.atlasLabelsSelector.currentNode()

    def _atlases(self) -> list[tuple[Node, Node]]:
        """Without those of which a node was deleted."""
        node = self._logic.getParameterNode()
        places = range(int(node.GetParameter(_COUNT) or 0))
        stored = (tuple(node.GetNodeReference(role.format(place)) for role in _ROLES) for place in places)
        return [(image, labels) for image, labels in stored if image and labels]

    def _store(self, atlases: list[tuple[Node, Node]]) -> None:
        node = self._logic.getParameterNode()
        with slicer.util.NodeModify(node):
            node.SetParameter(_COUNT, str(len(atlases)))
            for place, atlas in enumerate(atlases):
                for role, part in zip(_ROLES, atlas, strict=True):
                    node.SetNodeReferenceID(role.format(place), part.GetID())

    def _add(self) -> None:
        """An atlas that is listed already gets these labels, since it would otherwise vote twice."""
        image, labels = self._chosen()
        self._store(list((dict(self._atlases()) | {image: labels}).items()))

    def _remove(self) -> None:
        self._store([atlas for row, atlas in enumerate(self._atlases()) if row != self._ui.atlasTable.currentRow()])

    def _fuse(self, onFinished: Callable[[Run], None], **callbacks: Any) -> Run | None:
        if not self._launcher.ensure_ready():
            return None

        def finish(run: Run) -> None:
            onFinished(run)
            if run.result:
                self._strip.say(_outcome(run.result))

        chosen = self._parameters()
        options = {"targetMask": chosen.inputs.fixedMask, "onFinished": finish, **chosen.settings, **callbacks}
        return self._logic.startFusion(chosen.inputs.fixed, self._atlases(), **options)


def _outcome(result: FusedLabels) -> str:
    verdict = result.report["verdict"]
    words = _('Added "{name}", its volumes, and a map of the atlases\' agreement, which is {share} on average.')
    added = words.format(name=result.labels.GetName(), share=f"{result.report['agreement']:.0%}")
    return "\n".join([f"{verdict['headline']}. {added}", *(f"• {reason}" for reason in verdict["reasons"])])
