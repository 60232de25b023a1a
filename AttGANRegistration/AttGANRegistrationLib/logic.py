"""What the panel does, as calls for the console and other modules. docs/reference/console.md lists their options."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

import slicer
from slicer.i18n import tr as _

from attgan.errors import InputError
from attgan.inspection.reporting import Reporting
from attgan.job import Progress, no_progress
from AttGANRegistrationLib import examples
from AttGANRegistrationLib.carrying.carry import carry
from AttGANRegistrationLib.carrying.doses import check_side, study_of
from AttGANRegistrationLib.carrying.flags import flags_on
from AttGANRegistrationLib.cine import drawn
from AttGANRegistrationLib.cine import views as cine_views
from AttGANRegistrationLib.cine.logic import CineLogic
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.installation import checkup, install, readers
from AttGANRegistrationLib.jobs import export, result_folders
from AttGANRegistrationLib.jobs.fuse import FusedLabels, Fusion
from AttGANRegistrationLib.jobs.inspect import Inspection
from AttGANRegistrationLib.jobs.mend import inputs_to_mend, region_reader, settings_to_mend
from AttGANRegistrationLib.jobs.opening import opening
from AttGANRegistrationLib.jobs.register import Registration
from AttGANRegistrationLib.jobs.report import inherited_reporting, reporting_of, rewrite_report
from AttGANRegistrationLib.jobs.run import Run, Task
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess, shared_worker
from AttGANRegistrationLib.options import (
    REPORT_OPTIONS,
    RUN_OPTIONS,
    changed_reporting,
    engine_settings,
    require_packages,
    take,
)
from AttGANRegistrationLib.parameters import INPUT_ROLES, Parameters
from AttGANRegistrationLib.results import OUTPUTS, InspectionResult, RegistrationResult, all_results
from AttGANRegistrationLib.scene.inputs import InputNodes, Mask, check_node
from AttGANRegistrationLib.scene.pacing import paced
from AttGANRegistrationLib.views import layers as views
from AttGANRegistrationLib.views import review, side_by_side, user_views

Node: TypeAlias = slicer.vtkMRMLNode


class AttGANRegistrationLogic(CineLogic):
    """Registers two volumes of the scene or the frames of a cine, and judges any transform.

    `register`, `registerCine`, `mend`, `inspect`, `repairFolds`, `fuse` and `openResults` wait for their result. They
    raise `InputError` for unusable input, `Cancelled`, or `RuntimeError` if the worker fails. Each has a twin that
    returns a `Run` at once.

    Example::

        from AttGANRegistration import AttGANRegistrationLogic

        result = AttGANRegistrationLogic().register(fixedNode, movingNode, movingLabels=labelNode, preset="brain")
        print(result.figures["verdict"])
        movingNode.SetAndObserveTransformNodeID(result.transform.GetID())
    """

    def __init__(self, worker: WorkerProcess | None = None) -> None:
        super().__init__()
        self.worker = worker or shared_worker()

    def register(self, fixed: Node, moving: Node, **options: Any) -> RegistrationResult:
        return self.start(fixed, moving, **options).wait()

    def inspect(
        self, transform: Node, fixed: Node | None = None, moving: Node | None = None, **options: Any
    ) -> InspectionResult:
        """Judge any transform under which the moving volume appears aligned. It needs nothing installed."""
        return self.startInspection(transform, fixed, moving, **options).wait()

    def repairFolds(self, result: InspectionResult, **options: Any) -> InspectionResult:
        """A fold-free copy of an inspected transform. Its `figures["repair"]` say how far it moved."""
        return self.startRepair(result, **options).wait()

    def mend(
        self,
        result: InspectionResult,
        region: int | Mask,
        fixedGuides: Node | None = None,
        movingGuides: Node | None = None,
        **options: Any,
    ) -> RegistrationResult:
        """A new result, registered again only in `region`: the number of a worst place, an ROI, a mask or a segment."""
        return self.startMend(result, region, fixedGuides, movingGuides, **options).wait()

    def openResults(
        self, folder: str | Path, fixed: Node | None = None, moving: Node | None = None, **options: Any
    ) -> RegistrationResult:
        """What `attgan register` wrote, or the `row` of a batch with that ID. Comparing needs the run's volumes."""
        return self.startOpeningResults(folder, fixed, moving, **options).wait()

    def fuse(self, target: Node, atlases: Sequence[tuple[Node, Node]], **options: Any) -> FusedLabels:
        """Label a volume from several atlases, each a volume with its label map or segmentation."""
        return self.startFusion(target, atlases, **options).wait()

    def startFusion(
        self, target: Node, atlases: Sequence[tuple[Node, Node]], *, targetMask: Mask = None, **options: Any
    ) -> Run:
        """`options` are those of `_run`, and `Settings`."""
        require_packages()
        running = take(options, RUN_OPTIONS)
        return self._run(Fusion(target, atlases, engine_settings(options), targetMask).task(), **running)

    def start(
        self,
        fixed: Node,
        moving: Node,
        *,
        initial: Node | None = None,
        outputs: Collection[str] = OUTPUTS,
        replace: RegistrationResult | None = None,
        **options: Any,
    ) -> Run:
        """`options` are further nodes (see `InputNodes`), those of `_run` and `updateReport`, and `Settings`."""
        require_packages()
        nodes = InputNodes(fixed, moving, **take(options, INPUT_ROLES))
        running = take(options, RUN_OPTIONS)
        reporting = changed_reporting(Reporting(), take(options, REPORT_OPTIONS))
        task = Registration(nodes, engine_settings(options), initial, outputs, replace).task()
        return self._run(_reported(task, reporting), **running)

    def startInspection(
        self, transform: Node, fixed: Node | None = None, moving: Node | None = None, **options: Any
    ) -> Run:
        nodes = InputNodes(fixed, moving, **take(options, INPUT_ROLES))
        inverse = options.pop("inverse", None)
        reporting = changed_reporting(Reporting(), take(options, REPORT_OPTIONS))
        return self._run(_reported(Inspection(transform, nodes, inverse).task(), reporting), **options)

    def startRepair(self, result: InspectionResult, **options: Any) -> Run:
        reporting = changed_reporting(inherited_reporting(result), take(options, REPORT_OPTIONS))
        task = Inspection(result.transform, result.inputs.without_leftovers()).repair_task()
        return self._run(_reported(task, reporting), **options)

    def startMend(
        self,
        result: InspectionResult,
        region: int | Mask,
        fixedGuides: Node | None = None,
        movingGuides: Node | None = None,
        *,
        outputs: Collection[str] = OUTPUTS,
        **options: Any,
    ) -> Run:
        """`options` are those of `_run` and `updateReport`, and `Settings`."""
        require_packages()
        nodes = inputs_to_mend(result, fixedGuides, movingGuides)
        running = take(options, RUN_OPTIONS)
        reporting = changed_reporting(inherited_reporting(result), take(options, REPORT_OPTIONS))
        settings = engine_settings(options if "preset" in options else settings_to_mend(result) | options)
        task = Registration(nodes, settings, result.transform, outputs, region=region_reader(result, region)).task()
        return self._run(_reported(task, reporting), **running)

    def startOpeningResults(
        self,
        folder: str | Path,
        fixed: Node | None = None,
        moving: Node | None = None,
        *,
        row: str | None = None,
        mustFit: bool = True,
        **options: Any,
    ) -> Run:
        """A volume that is not the run's is refused, or without `mustFit` left out. `options` are those of `_run`."""
        folder = result_folders.folder_of_pair(folder, row)
        readers.require(result_folders.packages_to_read(folder))
        return self._run(opening(folder, InputNodes(fixed, moving), mustFit), **options)

    @paced()
    def carry(self, result: InspectionResult, node: Node, backwards: bool = False) -> Node:
        """A copy of a node of the moving image, brought onto the fixed one; or the other way round."""
        check_node(result.transform, "transform", "vtkMRMLTransformNode")
        check_node(node, "node", "vtkMRMLTransformableNode")
        target = result.moving if backwards else result.fixed
        check_side(node, result.fixed if backwards else result.moving, target)
        name = _("{node} to {target}").format(node=node.GetName(), target=(target or result.transform).GetName())
        frame = result.moving.GetParentTransformNode() if result.moving else result.movingFrame
        route = result.route_for(node)
        copy = carry(node, **route, target_frame=frame, backwards=backwards, reference=target, name=name)
        if not study_of(copy):  # a dose has its units from there
            result.file_in_folder(copy)
        return copy

    def carriedFlags(self, copy: Node) -> dict[int | str, str]:
        """Which structures came out empty, cut or outside the other scan's view: words by label value or segment ID."""
        check_node(copy, "copy", "vtkMRMLTransformableNode")
        return flags_on(copy)

    def results(self) -> list[InspectionResult]:
        """All that the scene holds, oldest first."""
        return all_results()

    @paced()
    def show(self, result: InspectionResult, **layers: Any) -> None:
        """Show a result in the views and the panel. `layers` are the fields of `views.layers.Layers`."""
        chosen = views.layers_for(result, **layers)
        self._make_room_for(result)
        views.show(result, chosen)
        Parameters(self.getParameterNode()).remember_shown(result, chosen)

    @paced()
    def showReview(self, result: InspectionResult, plane: str | None = None) -> None:
        """Its parts side by side on one slice: "axial", "coronal" or "sagittal"; by default, the plane on screen.

        `show` ends the review. `views.layers.is_reviewing()` tells whether it is up.
        """
        plane = review.checked_plane(plane)
        self._make_room_for(result)
        views.show_review(result, plane)
        Parameters(self.getParameterNode()).remember_shown(result, views.layers_for(result))

    @paced()
    def restoreLayout(self) -> None:
        """Bring back the user's layout. The result stays in its views; `restoreViews` takes that out too."""
        parameters = Parameters(self.getParameterNode())
        if side_by_side.is_up() and parameters.shown and (result := parameters.result):
            self.show(result)
        user_views.bring_back()

    @paced()
    def showFold(self, result: InspectionResult, number: int) -> None:
        """Centre the views on a cluster of folds, numbered from 1 as in the table."""
        self._show_also(result, folds=True)
        views.jump_to_fold(result, number)

    @paced()
    def goToPlace(self, result: InspectionResult, number: int) -> None:
        """Centre the views on a worst place, numbered from 1 as in the table, and show the likely error there."""
        place = result.worst_place(number)
        self._show_also(result, likelyError=True, attention=False, everywhere=True, grid=False, labels=False)
        views.jump_to_place(place)

    @paced()
    def showPlot(self, result: InspectionResult | CineResult, name: str = "histogram") -> None:
        if name not in result.plots:
            raise InputError(_('this result has no plot "{name}"').format(name=name))
        if views.is_reviewing():  # Slicer's layouts with a plot have the user's slice views
            self.restoreLayout()
        user_views.show_chart(result.plots[name])

    @paced()
    def restoreViews(self) -> None:
        """Bring back the layout and the layers that were there before a result was shown."""
        cine_views.take_down()
        drawn.show_again()
        views.restore()
        self.getParameterNode().SetParameter("shown", "False")

    def updateReport(self, result: InspectionResult, **changes: Any) -> None:
        """Change its `tolerances`, `reviewer`, `comment` or `identifiers`. Nothing is registered or measured again."""
        rewrite_report(result, changed_reporting(reporting_of(result), changes))
        self.getParameterNode().Modified()  # for the panel

    def exportHtml(self, result: InspectionResult, path: str | Path, overwrite: bool = False) -> Path:
        return export.export_html(result, Path(path), overwrite)

    def exportCsv(self, result: InspectionResult, folder: str | Path, overwrite: bool = False) -> list[Path]:
        """One file for each table."""
        return export.export_csv(result, Path(folder), overwrite)

    def loadExample(self, kind: str = "generated") -> tuple[Node, Node, Node | None]:
        """Add a pair, choose it in the panel, and return its fixed volume, moving volume and moving labels."""
        nodes = examples.add_example(kind)
        parameters = Parameters(self.getParameterNode())
        parameters.inputs = nodes
        parameters.node.SetNodeReferenceID("initial", None)
        self._clear_views()
        if slicer.app.layoutManager():
            slicer.util.setSliceViewerLayers(nodes.fixed, nodes.moving, None, 0.5)
            slicer.app.applicationLogic().FitSliceToBackground(True, False)
        return nodes.fixed, nodes.moving, nodes.movingLabels

    def installDependencies(self, repair: bool = False) -> None:
        """Download and install what the worker needs into Slicer's Python, without asking."""
        install.install(self.worker, repair)

    def checkInstallation(self) -> dict[str, Any]:
        """Import the packages in the worker, and tell their versions, the device and what is broken."""
        return checkup.check(self.worker)

    def _make_room_for(self, result: InspectionResult) -> None:
        cine_views.take_down()
        drawn.hide(but=list(result.inputs.by_role().values()))

    def _show_also(self, result: InspectionResult, **layers: bool) -> None:
        if views.is_reviewing():  # which has a view for each
            self.showReview(result)
            return
        parameters = Parameters(self.getParameterNode())
        on_screen = parameters.shown and parameters.result == result
        self.show(result, **(vars(parameters.layers) if on_screen else {}) | layers)

    def _run(
        self,
        task: Task,
        show: bool | Literal["review"] = True,
        onProgress: Progress = no_progress,
        onFinished: Callable[[Run], None] | None = None,
    ) -> Run:
        def finish(run: Run) -> None:
            try:
                if show and isinstance(run.result, CineResult):
                    self.showCine(run.result)
                elif show and isinstance(run.result, FusedLabels):
                    self.restoreViews()
                    run.result.show()
                elif show and run.result is not None and (show == "review" or views.is_reviewing()):
                    self.showReview(run.result)
                elif show and run.result is not None:
                    self.show(run.result)
                    views.fit_to_result()
            finally:
                if onFinished:
                    onFinished(run)

        return Run(self.worker, task, onProgress, finish)


def _reported(task: Task, reporting: Reporting) -> Task:
    """The worker judges by the defaults, and is never told who the patient is."""

    def collect(outcome: Any) -> InspectionResult:
        result = task.collect(outcome)
        rewrite_report(result, reporting)
        return result

    return task if reporting == Reporting() else dataclasses.replace(task, collect=collect)
