"""The panel: Apply, Cancel and progress, and keeping its sections in step with the scene."""

from __future__ import annotations

import logging
from collections.abc import Iterable
from typing import Any

import slicer
import vtk

from attgan.errors import InputError
from AttGANRegistrationLib import dependencies
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.choices_section import ChoicesSection
from AttGANRegistrationLib.panel.result_section import ResultSection
from AttGANRegistrationLib.panel.summary import describe_error, sentence
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.running.run import Run

logger = logging.getLogger(__name__)


class Panel(slicer.util.VTKObservationMixin):
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        super().__init__()
        self._ui, self._logic = ui, logic
        self._run: Run | None = None
        self._outcome = ""  # why the last run gave no result
        self._input_observers: list[tuple[slicer.vtkMRMLNode, int]] = []
        self._sections = (ChoicesSection(ui, self._parameters), ResultSection(ui, logic))
        ui.applyButton.connect("clicked()", self._apply)
        ui.cancelButton.connect("clicked()", self._cancel)
        for event in (slicer.mrmlScene.EndBatchProcessEvent, slicer.mrmlScene.NodeRemovedEvent):
            self.addObserver(slicer.mrmlScene, event, self.refresh)
        self.addObserver(slicer.mrmlScene, slicer.mrmlScene.EndCloseEvent, self._start_afresh)
        # The node is a singleton: it outlives closing and loading a scene.
        self.addObserver(logic.getParameterNode(), vtk.vtkCommand.ModifiedEvent, self._start_afresh)
        self.refresh()

    def close(self) -> None:
        self.removeObservers()
        self._watch_inputs([])
        self._logic.worker.stop()

    def refresh(self, *_: Any) -> None:
        if slicer.mrmlScene.IsBatchProcessing():
            return
        for section in self._sections:
            section.refresh()
        self._watch_inputs(self._parameters().inputs.by_role().values())
        ui, running, obstacle = self._ui, self._run is not None, self._obstacle()
        ui.inputsSection.enabled = ui.settingsSection.enabled = not running
        ui.applyButton.enabled = not running and not obstacle
        ui.cancelButton.enabled = ui.progressBar.visible = running
        if not running:
            ui.statusLabel.text = "\n".join(filter(None, (self._outcome, obstacle, _installation_notice())))

    def _parameters(self) -> Parameters:
        return Parameters(self._logic.getParameterNode())

    def _watch_inputs(self, nodes: Iterable[slicer.vtkMRMLVolumeNode]) -> None:
        """New voxels or another parent transform can enable or disable Apply."""
        for node, observer in self._input_observers:
            node.RemoveObserver(observer)
        self._input_observers = [
            (node, node.AddObserver(event, self.refresh))
            for node in nodes
            for event in (node.TransformModifiedEvent, node.ImageDataModifiedEvent)
        ]

    def _obstacle(self) -> str:
        """Why Apply is disabled."""
        try:
            self._parameters().inputs.check()
        except InputError as error:
            return sentence(error)
        return ""

    def _start_afresh(self, *_: Any) -> None:
        """With other choices or another result, why the last run ended is no longer news."""
        self._outcome = ""
        self.refresh()

    def _apply(self) -> None:
        self._outcome = ""
        try:
            if self._install_if_allowed():
                self._start()
        except Exception as error:
            logger.exception("Registration could not start")
            self._outcome = describe_error(error)
        self.refresh()

    def _install_if_allowed(self) -> bool:
        """Whether the worker has all it needs afterwards."""
        missing = dependencies.missing()
        if missing and slicer.util.confirmOkCancelDisplay(
            f"Registration needs these Python packages: {', '.join(missing)}.\n\n"
            f"Download them ({dependencies.download_size()}) and install them into Slicer now? "
            "Slicer's own packages stay as they are."
        ):
            self._ui.applyButton.enabled = False
            self._ui.statusLabel.text = "Installing. This can take several minutes."
            self._logic.installDependencies()
        return not dependencies.missing()

    def _start(self) -> None:
        parameters = self._parameters()
        inputs = parameters.inputs
        self._show_progress("Starting", 0.0)
        self._run = self._logic.start(
            inputs.fixed,
            inputs.moving,
            movingLabels=inputs.moving_labels,
            onProgress=self._show_progress,
            onFinished=self._finish,
            **parameters.settings,
        )

    def _cancel(self) -> None:
        if self._run is not None:
            self._ui.statusLabel.text = "Cancelling..."
            self._run.cancel()

    def _show_progress(self, stage: str, share: float) -> None:
        self._ui.statusLabel.text = f"{stage}..."
        self._ui.progressBar.value = round(100 * share)

    def _finish(self, run: Run) -> None:
        self._run = None
        self._outcome = "" if run.error is None else describe_error(run.error)
        self.refresh()


def _installation_notice() -> str:
    missing = dependencies.missing()
    return f"Not installed yet: {', '.join(missing)}. Apply offers to install what is missing." if missing else ""
