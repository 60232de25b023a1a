"""One job, from handing it to the worker until its result is in the scene or the run is dropped."""

from __future__ import annotations

import logging
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from attgan.job import Progress, Tick, no_progress
from attgan.system.ownership import temporary_folder
from attgan.worker import protocol
from attgan.worker.server import Event
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess
from AttGANRegistrationLib.scene.pacing import paced, when_settled

KILL_AFTER_MS = 1200  # how long a cancelled worker has to stop by itself, and so stay warm

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Task:
    """`prepare` makes the worker's job, and `collect` turns what that returns into the run's result.

    Both run in Slicer. A slow `prepare` calls its tick often, which keeps Slicer responsive and lets Cancel through.
    """

    prepare: Callable[[Tick], protocol.Job]
    collect: Callable[[Any], Any]
    needed_nodes: tuple[slicer.vtkMRMLNode, ...] = ()


class Run:
    """Returns at once. When it has ended, either `result` or `error` is set, and `on_finished` is called with it."""

    def __init__(
        self,
        worker: WorkerProcess,
        task: Task,
        on_progress: Progress = no_progress,
        on_finished: Callable[[Run], None] | None = None,
    ) -> None:
        worker.reserve(self._on_event)
        self.result: Any = None
        self.error: Exception | None = None
        self.finished = False
        self._worker = worker
        self._task = task
        self._on_progress = on_progress
        self._on_finished = on_finished
        self._folder: Path | None = None
        self._until_finished = ExitStack()
        self._dropped_for: Exception | None = None
        self._waiting = qt.QEventLoop()
        # Qt keeps what it is given, and with the run its result. Until the run ends, the worker holds it.
        submit = weakref.WeakMethod(self._submit)
        qt.QTimer.singleShot(0, lambda: when_settled(lambda: (method := submit()) and method()))
        scene = slicer.mrmlScene
        self._observers = [
            scene.AddObserver(scene.StartCloseEvent, lambda *_event: self.cancel(_("the scene was closed"))),
            scene.AddObserver(scene.NodeRemovedEvent, self._cancel_if_input_is_gone),
        ]

    def cancel(self, reason: str = "") -> None:
        """Drop the run. It ends within two seconds, and adds nothing to the scene."""
        self._drop(Cancelled(reason))

    def wait(self) -> Any:
        """Return the result or raise the error, keeping Slicer responsive until there is one."""
        if not self.finished:
            self._waiting.exec_()
        if self.error is not None or not self.finished:
            raise self.error or Cancelled(_("Slicer is closing"))
        return self.result

    def _submit(self) -> None:
        try:
            self._stop_if_dropped()
            job = self._task.prepare(self._breathe)
            self._stop_if_dropped()
            self._folder = self._until_finished.enter_context(temporary_folder(Path(slicer.app.temporaryPath)))
            protocol.write_request(self._folder, job, self._give_way)
            self._worker.submit(self._folder)
        except Exception as error:
            if not isinstance(error, (Cancelled, InputError)):
                logger.exception("The job could not be started")
            if not self.finished:
                self._worker.release()
                self._finish(self._dropped_for or error)

    def _breathe(self, _share: float) -> None:
        self._on_progress(_("Reading the transform"), 0.0)
        self._give_way()

    def _give_way(self) -> None:
        slicer.app.processEvents()
        self._stop_if_dropped()

    def _stop_if_dropped(self) -> None:
        if self.finished or self._dropped_for is not None:
            raise Cancelled

    def _drop(self, error: Exception) -> None:
        if not self.finished and self._dropped_for is None:
            self._dropped_for = error
            self._worker.stop_after(KILL_AFTER_MS)
            if self._folder is not None:
                with suppress(OSError):  # on a full disk, the timer ends the run
                    protocol.request_cancel(self._folder)

    def _cancel_if_input_is_gone(self, *_event: Any) -> None:
        if not all(slicer.mrmlScene.IsNodePresent(node) for node in self._task.needed_nodes):
            self.cancel(_("an input was deleted"))

    def _on_event(self, event: Event) -> None:
        if event["event"] != "progress":
            when_settled(lambda: self._finish(self._dropped_for or _error_from(event)))
        elif self._dropped_for is None:
            try:
                self._on_progress(event["stage"], event["share"])
            except Exception as error:  # Qt would only print it, and the events behind this one would be lost
                self._drop(error)

    def _finish(self, error: Exception | None) -> None:
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)
        if self._folder is not None:
            try:
                with paced():
                    self.result = None if error else self._task.collect(protocol.read_result(self._folder))
            except Exception as failure:
                logger.exception("The result could not be added to the scene")
                error = failure
            self._until_finished.close()
        self.error = error
        self.finished = True
        del self._task  # it may hold copies of whole volumes
        self._waiting.quit()
        if self._on_finished:
            self._on_finished(self)


def _error_from(event: Event) -> Exception | None:
    if event["event"] == "done":
        return None
    if event["event"] == "cancelled":
        return Cancelled()
    if "traceback" not in event and "out_of_memory" not in event:
        return InputError(event["message"])
    logger.error("The worker failed: %s\n%s", event["message"], event.get("traceback", ""))
    return RuntimeError(event["message"])
