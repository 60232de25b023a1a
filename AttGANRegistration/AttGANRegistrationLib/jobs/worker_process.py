"""The process that does the long jobs. It starts when first needed and stays warm a while, for the next."""

from __future__ import annotations

import contextlib
import functools
import json
import logging
import os
import shutil
import signal
from collections.abc import Callable, Sequence
from pathlib import Path

import qt
import slicer
from slicer.i18n import tr as _

from attgan.system.ownership import temporary_folder
from attgan.worker import protocol
from attgan.worker.server import Event

MODULE_FOLDER = Path(__file__).resolve().parents[2]
IDLE_MS = 3 * 60_000  # only ending the process gives back all of its memory, a GPU's too
_EXIT_WAIT_MS = 300
_LOG_TAIL_CHARACTERS = 4000

logger = logging.getLogger(__name__)


class WorkerProcess:
    """Runs one job at a time. Each job ends with exactly one event that is not "progress", even if the process dies."""

    def __init__(self, arguments: Sequence[str] = ("-m", "AttGANRegistrationLib.jobs.worker_entry")) -> None:
        self.pid: int | None = None
        self._arguments = list(arguments)
        self._listener: Callable[[Event], None] | None = None
        self._rehearsal: Path | None = None  # the folder of a warm-up, until it has ended
        self._while_rehearsing = contextlib.ExitStack()
        self._unfinished_line = b""
        self._log_tail = ""
        self._process = qt.QProcess()
        self._process.setWorkingDirectory(str(MODULE_FOLDER))  # `python -m` imports from there first
        self._process.connect("readyReadStandardOutput()", self._read_events)
        self._process.connect("readyReadStandardError()", self._read_log)
        self._process.connect("finished(int,QProcess::ExitStatus)", self._on_exit)
        self._stop_timer = qt.QTimer()
        self._stop_timer.setSingleShot(True)
        self._stop_timer.connect("timeout()", self.stop)
        slicer.app.connect("aboutToQuit()", self.stop)

    @property
    def busy(self) -> bool:
        return self._listener is not None

    def reserve(self, listener: Callable[[Event], None]) -> None:
        """Take the worker for one job, whose events will reach `listener` through Qt's event loop."""
        if self.busy:
            raise RuntimeError(_("another job is still running"))
        self._listener = listener
        self._stop_timer.stop()
        if self._rehearsal is not None:
            with contextlib.suppress(OSError):  # on a full disk, it runs to its end
                protocol.request_cancel(self._rehearsal)

    def warm_up(self, job: protocol.Job) -> None:
        """Start the process on a job that nobody waits for, or keep it if it runs. Any other job cuts that short."""
        if self.busy:
            return
        if self._process.state() == qt.QProcess.NotRunning:
            with contextlib.ExitStack() as cleanup:
                folder = cleanup.enter_context(temporary_folder(Path(slicer.app.temporaryPath)))
                protocol.write_request(folder, job)
                self.submit(folder)
                self._rehearsal, self._while_rehearsing = folder, cleanup.pop_all()
        self.stop_after(IDLE_MS)

    def release(self) -> None:
        """Free the worker for the next job. The end of a submitted job does this by itself."""
        self._listener = None
        self.stop_after(IDLE_MS)

    def submit(self, folder: Path) -> None:
        """Start the reserved job, which is stored in `folder`."""
        if self._process.state() == qt.QProcess.NotRunning:
            self._start()
        self._log_tail = ""
        self._process.write(json.dumps({"folder": str(folder)}).encode() + b"\n")

    def stop_after(self, milliseconds: int) -> None:
        """Unless it is reserved or released before then."""
        self._stop_timer.start(milliseconds)

    def stop(self) -> None:
        """End the process now. A job that it was running is cancelled."""
        listener = self._listener
        self._listener = None
        if self._process.state() != qt.QProcess.NotRunning:
            self._process.closeWriteChannel()  # ends a worker that is too young to have told its ID
            if self.pid is not None:
                with contextlib.suppress(OSError):  # it has just ended by itself
                    os.kill(self.pid, signal.SIGTERM)
            if not self._process.waitForFinished(_EXIT_WAIT_MS):
                self._process.kill()
                self._process.waitForFinished(_EXIT_WAIT_MS)
        if listener:
            listener({"event": "cancelled"})

    def _start(self) -> None:
        self._unfinished_line = b""
        self._process.start(shutil.which("PythonSlicer") or "PythonSlicer", self._arguments)
        if not self._process.waitForStarted():
            raise RuntimeError(
                _("PythonSlicer could not be started: {cause}").format(cause=self._process.errorString())
            )

    def _read_events(self) -> None:
        received = self._unfinished_line + self._process.readAllStandardOutput().data()
        *lines, self._unfinished_line = received.split(b"\n")
        for line in lines:
            if line.startswith(b'{"event"'):
                self._dispatch(json.loads(line))
            else:  # the launcher and Python's start-up files share this channel
                logger.debug("%s", line.decode(errors="replace"))

    def _read_log(self) -> None:
        text = self._process.readAllStandardError().data().decode(errors="replace")
        self._log_tail = (self._log_tail + text)[-_LOG_TAIL_CHARACTERS:]
        logger.debug("%s", text)

    def _on_exit(self, code: int, _status: int) -> None:
        self.pid = None
        self._end_rehearsal()
        message = _("the worker ended unexpectedly (exit code {code}); it may have run out of memory").format(code=code)
        self._dispatch({"event": "error", "message": message, "traceback": self._log_tail})

    def _dispatch(self, event: Event) -> None:
        if event["event"] == "started":
            self.pid = event["pid"]
        elif self._rehearsal is not None:  # the worker takes its jobs in order
            if event["event"] != "progress":
                logger.debug("The warm-up ended: %s", event)
                self._end_rehearsal()
        elif listener := self._listener:
            if event["event"] != "progress":
                self.release()
            listener(event)

    def _end_rehearsal(self) -> None:
        self._rehearsal = None
        self._while_rehearsing.close()


@functools.cache
def shared_worker() -> WorkerProcess:
    """The one worker of the panel and of every logic made in the console."""
    return WorkerProcess()
