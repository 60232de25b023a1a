"""The panel: it makes its sections and keeps them in step with the scene."""

from __future__ import annotations

from typing import Any

import qt
import slicer
import vtk
from slicer.i18n import tr as _

from attgan import example
from AttGANRegistrationLib.cine.choices import CineChoices
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.carry_section import CarrySection
from AttGANRegistrationLib.panel.choices_section import ChoicesSection
from AttGANRegistrationLib.panel.cine_choices import CineChoicesSection
from AttGANRegistrationLib.panel.cine_result import CineResultSection
from AttGANRegistrationLib.panel.cine_run import CineRunSection
from AttGANRegistrationLib.panel.figures_section import FiguresSection
from AttGANRegistrationLib.panel.fuse_section import FuseSection
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from AttGANRegistrationLib.panel.launcher import Launcher
from AttGANRegistrationLib.panel.open_section import OpenSection
from AttGANRegistrationLib.panel.places_section import PlacesSection
from AttGANRegistrationLib.panel.report_section import ReportSection
from AttGANRegistrationLib.panel.result_section import ResultSection
from AttGANRegistrationLib.panel.result_tab import ResultTab
from AttGANRegistrationLib.panel.run_section import RunSection
from AttGANRegistrationLib.panel.status_strip import StatusStrip
from AttGANRegistrationLib.panel.views_section import ViewsSection
from AttGANRegistrationLib.panel.warm_up import WarmUp
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.views.helper_nodes import is_helper


class Panel(slicer.util.VTKObservationMixin):
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        super().__init__()
        self._ui = ui
        self._logic = logic
        self._input_observers: list[tuple[slicer.vtkMRMLNode, int]] = []
        self._removals = 0  # nodes that are leaving the scene just now
        self._is_stale = False  # a refresh had to wait
        self._strip = StatusStrip(ui)
        self._installation = InstallationSection(ui, logic)
        self._warm_up = WarmUp(ui, logic, self._installation)
        launcher = Launcher(ui, self._strip, self._installation, self.refresh)
        attempt = self._strip.attempt
        self._cine = (CineRunSection(ui, logic, launcher, attempt), CineResultSection(ui, logic, attempt))
        self._places = PlacesSection(ui, logic, launcher, self._strip)
        self._sections = (
            ChoicesSection(ui, lambda: Parameters(logic.getParameterNode()), self._scene_is_settled),
            RunSection(ui, logic, launcher),
            OpenSection(ui, logic, launcher, self._strip),
            FuseSection(ui, logic, launcher, self._strip),
            self._installation,
            ResultSection(ui, logic),
            ViewsSection(ui, logic),
            self._places,
            FiguresSection(ui, logic, attempt),
            ReportSection(ui, logic),
            CarrySection(ui, logic, attempt),
            CineChoicesSection(ui, logic, self._scene_is_settled, attempt),
            *self._cine,
            ResultTab(ui, logic),
        )
        ui.tabs.connect("currentChanged(int)", self._place_installation_line)
        self._offer_examples()
        scene = slicer.mrmlScene
        self.addObserver(scene, scene.EndBatchProcessEvent, self.refresh)
        self.addObserver(scene, scene.EndCloseEvent, self._start_afresh)
        # Before and after the selectors hear of it.
        self.addObserver(scene, scene.NodeAboutToBeRemovedEvent, self._begin_removal, priority=1000.0)
        self.addObserver(scene, scene.NodeRemovedEvent, self._end_removal, priority=-1000.0)
        # The node is a singleton: it outlives closing and loading a scene.
        self.addObserver(logic.getParameterNode(), vtk.vtkCommand.ModifiedEvent, self._start_afresh)
        self._start_afresh()

    def enter(self) -> None:
        self.refresh()  # PyTorch may have been installed from another module meanwhile
        self._warm_up.request()

    def close(self) -> None:
        self.removeObservers()
        self._watch_inputs([])
        for section in self._cine:
            section.removeObservers()
        self._places.close()
        self._installation.close()
        self._logic.worker.stop()

    def refresh(self, *_event: Any) -> None:
        self._is_stale = not self._scene_is_settled()
        if not self._is_stale:
            for section in self._sections:
                section.refresh()
            self._place_installation_line()
            chosen = self._logic.getParameterNode()
            outlines = filter(None, map(CineChoices(chosen).node, ("labels", "endSystoleLabels")))
            self._watch_inputs([*Parameters(chosen).inputs.by_role().values(), *outlines])

    def _place_installation_line(self, *_index: int) -> None:
        """A result needs the room more than the name of the device does."""
        ui = self._ui
        ui.installationHolder.visible = ui.tabs.currentWidget() != ui.resultTab or self._installation.has_news

    def _scene_is_settled(self) -> bool:
        return not self._removals and not slicer.mrmlScene.IsBatchProcessing()

    def _begin_removal(self, *_event: Any) -> None:
        self._removals += 1

    @vtk.calldata_type(vtk.VTK_OBJECT)
    def _end_removal(self, _scene: object, _event: str, node: slicer.vtkMRMLNode) -> None:
        """Each change of view removes display nodes and drawings, of which the panel shows nothing."""
        self._removals = max(self._removals - 1, 0)
        self._is_stale |= not (node.IsA("vtkMRMLDisplayNode") or is_helper(node))
        if self._is_stale:
            self.refresh()

    def _start_afresh(self, *_event: Any) -> None:
        self._strip.dismiss()  # with other choices or another result, it is no longer news
        self.refresh()

    def _watch_inputs(self, nodes: list[slicer.vtkMRMLNode]) -> None:
        """New voxels, points or segments can enable or disable Apply."""
        for node, observer in self._input_observers:
            node.RemoveObserver(observer)
        self._input_observers = [(node, node.AddObserver(it, self.refresh)) for node in nodes for it in _changes(node)]

    def _offer_examples(self) -> None:
        menu = qt.QMenu(self._ui.exampleButton)
        for kind, text in (
            ("brains", _("Two real brains (IXI, CC BY-SA 3.0)")),
            ("generated", _("A generated pair")),
            ("heads", _("Slicer's sample heads (downloads them)")),
        ):
            menu.addAction(text).connect("triggered()", lambda kind=kind: self._load_example(kind))
        menu.addAction(_("A beating heart (a cine)")).connect("triggered()", self._load_cine_example)
        self._ui.exampleButton.setMenu(menu)

    def _load_example(self, kind: str) -> None:
        def load() -> str:
            with slicer.util.WaitCursor():
                self._logic.loadExample(kind)
            return example.CREDIT if kind == "brains" else ""

        self._strip.attempt(load)

    def _load_cine_example(self) -> None:
        self._ui.tabs.setCurrentWidget(self._ui.cineTab)
        self._ui.cineExampleButton.click()


def _changes(node: slicer.vtkMRMLNode) -> list[int]:
    if node.IsA("vtkMRMLSegmentationNode"):
        segments = slicer.vtkSegmentation
        return [node.TransformModifiedEvent, segments.SegmentAdded, segments.SegmentRemoved, segments.SegmentModified]
    if node.IsA("vtkMRMLMarkupsNode"):
        return [node.TransformModifiedEvent, node.PointAddedEvent, node.PointRemovedEvent]
    return [node.TransformModifiedEvent, node.ImageDataModifiedEvent]
