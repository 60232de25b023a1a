"""Has `attgan.worker.checkup` try the packages in another process, and judges what it found.

A package that crashes that process is noted, and the others are tried again without it.
"""

from __future__ import annotations

import json
import shutil
from collections.abc import Callable, Iterable
from functools import partial

import qt
import slicer
from packaging.version import Version
from slicer.i18n import tr as _

from attgan.worker.checkup import Findings, examine
from AttGANRegistrationLib.installation.packages import OLDEST, requirements
from AttGANRegistrationLib.jobs.run import Run, Task
from AttGANRegistrationLib.jobs.worker_process import MODULE_FOLDER, WorkerProcess


def check(worker: WorkerProcess, crashed: tuple[str, ...] = ()) -> Findings:
    """Try the packages in the worker, and wait. See `attgan.worker.checkup.examine` for what comes back."""
    if not worker.busy:
        worker.stop()  # a warm one would answer from what it imported earlier
    stages: list[str] = []
    task = Task(lambda _tick: partial(examine, _all_but(crashed)), partial(_judged, crashed=crashed))
    try:
        return Run(worker, task, lambda stage, _share: stages.append(stage)).wait()
    except RuntimeError:
        if culprit := _last_tried(stages):
            return check(worker, (*crashed, culprit))
        raise


class BackgroundCheck:
    """The same check for the panel, in a process that ends by itself.

    It is no job of the worker, so it delays no registration, keeps no worker alive, and outlasts a closed scene.
    `findings` is None until it has ended once, and stays so if Python itself would not start.
    """

    def __init__(self, on_finished: Callable[[], None]) -> None:
        self.findings: Findings | None = None
        self.running = False
        self._on_finished = on_finished
        self._crashed: tuple[str, ...] = ()
        self._process = qt.QProcess()
        self._process.setWorkingDirectory(str(MODULE_FOLDER))
        self._process.connect("finished(int,QProcess::ExitStatus)", self._finish)
        slicer.app.connect("aboutToQuit()", self.stop)

    def start(self, crashed: tuple[str, ...] = ()) -> None:
        if not self.running:
            launcher = shutil.which("PythonSlicer") or "PythonSlicer"
            self._process.start(launcher, ["-m", "attgan.worker.checkup", *_all_but(crashed)])
            self._crashed, self.running = crashed, self._process.waitForStarted()

    def stop(self) -> None:
        if self.running:
            self.running = False
            self._process.kill()  # only the launcher; Python ends when it next prints
            self._process.waitForFinished()

    def _finish(self, _code: int, _status: int) -> None:
        lines = self._process.readAllStandardOutput().data().decode(errors="replace").splitlines()
        if self.running:
            self.running = False
            if answers := [line for line in lines if line.startswith('{"versions"')]:
                self.findings = _judged(json.loads(answers[0]), self._crashed)
            elif culprit := _last_tried(lines):
                self.start((*self._crashed, culprit))
            self._on_finished()


def _all_but(crashed: tuple[str, ...]) -> list[str]:
    return [name for name in requirements() if name not in crashed]


def _last_tried(stages: list[str]) -> str | None:
    return next((stage for stage in reversed(stages) if stage in OLDEST), None)


def _judged(findings: Findings, crashed: Iterable[str]) -> Findings:
    findings["broken"] |= dict.fromkeys(crashed, _("it crashes Python"))
    for name, version in findings["versions"].items():
        if Version(version).release < Version(OLDEST[name]).release:
            reason = _("version {version} is older than {oldest}")
            findings["broken"][name] = reason.format(version=version, oldest=OLDEST[name])
    return findings
