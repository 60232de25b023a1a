"""One registration, from handing the volumes to the worker until the result is in the scene or the run is dropped."""

from __future__ import annotations

import logging
import shutil
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import qt
import slicer

from attgan import exchange
from attgan.errors import Cancelled, InputError
from attgan.job import Progress
from attgan.settings import Settings
from attgan.worker import Event
from AttGANRegistrationLib.inputs import InputNodes
from AttGANRegistrationLib.results import RegistrationResult, add_result
from AttGANRegistrationLib.worker_process import WorkerProcess

KILL_AFTER_MS = 1200  # how long a cancelled worker has to stop by itself, and so stay warm

logger = logging.getLogger(__name__)


class Run:
    """Starts at once. When it has ended, either `result` or `error` is set, and `on_finished` is called with it."""

    def __init__(
        self,
        worker: WorkerProcess,
        nodes: InputNodes,
        settings: Settings,
        on_progress: Progress,
        on_finished: Callable[[Run], None],
    ) -> None:
        if worker.busy:
            raise RuntimeError("another registration is still running")
        self.result: RegistrationResult | None = None
        self.error: Exception | None = None
        self._nodes, self._on_progress, self._on_finished = nodes, on_progress, on_finished
        self._dropped_for: Exception | None = None
        self._waiting = qt.QEventLoop()
        self._kill_timer = qt.QTimer()
        self._kill_timer.setSingleShot(True)
        self._kill_timer.connect("timeout()", worker.stop)

        inputs = nodes.read()
        self._moving_to_world = nodes.moving_to_world()  # as it was registered, should it be moved meanwhile
        self._folder = Path(tempfile.mkdtemp(prefix="attgan-", dir=slicer.app.temporaryPath))
        try:
            exchange.write_request(self._folder, inputs, settings)
            worker.submit(self._folder, self._on_event)
        except BaseException:
            shutil.rmtree(self._folder)
            raise
        scene = slicer.mrmlScene
        self._observers = [
            scene.AddObserver(scene.StartCloseEvent, lambda *_: self.cancel("the scene was closed")),
            scene.AddObserver(scene.NodeRemovedEvent, self._cancel_if_input_is_gone),
        ]

    @property
    def finished(self) -> bool:
        return self.result is not None or self.error is not None

    def cancel(self, reason: str = "") -> None:
        """Drop the run. It ends within two seconds, and adds nothing to the scene."""
        self._drop(Cancelled(reason))

    def wait(self) -> RegistrationResult:
        """Return the result or raise the error, keeping Slicer responsive until there is one."""
        if not self.finished:
            self._waiting.exec_()
        if self.result is None:
            raise self.error or Cancelled("Slicer is closing")
        return self.result

    def _drop(self, error: Exception) -> None:
        if not self.finished and self._dropped_for is None:
            self._dropped_for = error
            self._kill_timer.start(KILL_AFTER_MS)
            exchange.request_cancel(self._folder)

    def _cancel_if_input_is_gone(self, *_: Any) -> None:
        if not self._nodes.all_in_scene():
            self.cancel("an input was deleted")

    def _on_event(self, event: Event) -> None:
        if event["event"] != "progress":
            self._finish(event)
        elif self._dropped_for is None:
            try:
                self._on_progress(event["stage"], event["share"])
            except Exception as error:  # Qt would only print it, and the events behind this one would be lost
                self._drop(error)

    def _finish(self, event: Event) -> None:
        self._kill_timer.stop()
        for observer in self._observers:
            slicer.mrmlScene.RemoveObserver(observer)
        self.error = self._dropped_for or _error_from(event)
        if self.error is None:
            try:
                self.result = add_result(exchange.read_result(self._folder), self._nodes, self._moving_to_world)
            except Exception as error:
                logger.exception("The result could not be added to the scene")
                self.error = error
        shutil.rmtree(self._folder, ignore_errors=True)
        self._waiting.quit()
        self._on_finished(self)


def _error_from(event: Event) -> Exception | None:
    if event["event"] == "done":
        return None
    if event["event"] == "cancelled":
        return Cancelled()
    if "traceback" not in event:
        return InputError(event["message"])
    logger.error("Registration failed: %s\n%s", event["message"], event["traceback"])
    return RuntimeError(event["message"])
