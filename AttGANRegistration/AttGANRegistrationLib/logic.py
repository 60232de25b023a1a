"""What the panel does, as calls for the Python console and for other modules."""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import slicer
from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from attgan import tasks
from attgan.job import Progress, no_progress
from attgan.settings import Settings
from AttGANRegistrationLib import dependencies
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.parameters import Parameters
from AttGANRegistrationLib.results import RegistrationResult
from AttGANRegistrationLib.running.run import Run, Task
from AttGANRegistrationLib.running.worker_process import WorkerProcess, shared_worker
from AttGANRegistrationLib.views import layers as views
from AttGANRegistrationLib.writing.registration import add_result


class AttGANRegistrationLogic(ScriptedLoadableModuleLogic):
    """Registers two volumes of the scene.

    Example::

        from AttGANRegistration import AttGANRegistrationLogic

        result = AttGANRegistrationLogic().register(fixedNode, movingNode, movingLabels=labelNode, preset="brain")
        movingNode.SetAndObserveTransformNodeID(result.transform.GetID())
    """

    def __init__(self, worker: WorkerProcess | None = None) -> None:
        super().__init__()
        self.worker = worker or shared_worker()

    def register(
        self, fixed: slicer.vtkMRMLScalarVolumeNode, moving: slicer.vtkMRMLScalarVolumeNode, **options: Any
    ) -> RegistrationResult:
        """Register, wait, and return the result. The options are those of `start`.

        Raises `InputError` for input that cannot be used, `Cancelled`, or `RuntimeError` if the worker fails.
        """
        return self.start(fixed, moving, **options).wait()

    def start(
        self,
        fixed: slicer.vtkMRMLScalarVolumeNode,
        moving: slicer.vtkMRMLScalarVolumeNode,
        *,
        movingLabels: slicer.vtkMRMLLabelMapVolumeNode | None = None,
        fixedLabels: slicer.vtkMRMLLabelMapVolumeNode | None = None,
        show: bool = True,
        onProgress: Progress = no_progress,
        onFinished: Callable[[Run], None] | None = None,
        **settings: Any,
    ) -> Run:
        """Begin a registration and return at once. `settings` are those of `attgan.settings.Settings`."""
        if missing := dependencies.missing():
            raise RuntimeError(
                f"registration needs {', '.join(missing)}; "
                f"AttGANRegistrationLogic().installDependencies() downloads {dependencies.download_size()}"
            )

        def finish(run: Run) -> None:
            try:
                if show and run.result is not None:
                    self.show(run.result)
                    views.fit_to_result()
            finally:
                if onFinished:
                    onFinished(run)

        nodes = InputNodes(fixed, moving, movingLabels, fixedLabels)
        job = partial(tasks.register, nodes.read(), _engine_settings(settings))
        collect = partial(add_result, inputs=nodes, moving_to_world=nodes.moving_to_world())
        return Run(self.worker, Task(lambda _tick: job, collect, tuple(nodes.by_role().values())), onProgress, finish)

    def show(self, result: RegistrationResult, **layers: bool) -> None:
        """Show a result in the slice views and the panel.

        Pass `warped`, `grid`, `jacobian` or `labels` as False to leave that part out, and `everywhere=True` to draw
        every overlay in every view, as is the default for a single slice or a short stack.
        """
        chosen = views.Layers(**{"everywhere": views.is_thin(result), **layers})
        Parameters(self.getParameterNode()).remember_shown(result, chosen)
        views.show(result, chosen)

    def installDependencies(self) -> None:
        """Download and install what the worker needs into Slicer's Python, without asking."""
        dependencies.install()
        self.worker.stop()  # a running one would not see the new packages


def _engine_settings(typed: dict[str, Any]) -> Settings:
    """Names may be camelCase, as is usual in Slicer."""
    settings = {re.sub("[A-Z]", lambda capital: "_" + capital[0].lower(), name): it for name, it in typed.items()}
    if settings.get("model"):
        settings["model"] = str(Path(settings["model"]).absolute())  # the worker has another working directory
    return Settings.from_preset(**settings)
