"""The worker gets ready while the user chooses, and a real job never waits for that to end."""

from functools import partial

import pytest
import slicer

from attgan.worker.checkup import ignore_cancel
from attgan.worker.rehearsal import rehearse
from AttGANRegistration import AttGANRegistrationLogic
from AttGANRegistrationLib.installation import packages
from AttGANRegistrationLib.jobs.run import Run, Task
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess
from module.helpers import job_folders, wait_until

ENDLESS = "import time\npulse.touch()\nwhile True:\n    progress('Rehearsing', 0.5)\n    time.sleep(0.01)"


@pytest.fixture
def _no_warm_up():
    """In place of the fixture that switches it off."""


@pytest.fixture
def worker():
    own = WorkerProcess()
    yield own
    own.stop()


class Script:
    """A job from source text, since the worker cannot import the tests."""

    def __init__(self, body, **names):
        self._names = names | {"body": body}

    def __reduce__(self):
        return eval, ("lambda progress: exec(body, globals() | {'progress': progress})", self._names)


def test_a_job_cuts_the_warm_up_short_and_hears_nothing_of_it(worker, tmp_path):
    worker.warm_up(Script(ENDLESS, pulse=tmp_path / "pulse"))
    wait_until(lambda: (tmp_path / "pulse").exists() and worker.pid)
    pid, stages = worker.pid, []
    assert not worker.busy
    task = Task(lambda _tick: Script("progress('Working', 0.5)"), lambda _nothing: "done")
    assert Run(worker, task, lambda stage, _share: stages.append(stage)).wait() == "done"
    assert (stages, job_folders()) == (["Starting", "Working"], [])
    assert worker.pid == pid


def test_a_warm_up_that_fails_or_is_stopped_leaves_nothing_and_spoils_no_job(worker, tmp_path):
    worker.warm_up(partial(ignore_cancel, tmp_path / "pulse"))
    wait_until(lambda: (tmp_path / "pulse").exists() and worker.pid)
    worker.stop()
    assert job_folders() == []
    worker.warm_up(Script("1 / 0"))
    assert Run(worker, Task(lambda _tick: Script("pass"), lambda _nothing: "done")).wait() == "done"
    worker.warm_up(Script("1 / 0"))  # a running worker needs none
    assert job_folders() == []


def test_the_open_panel_asks_for_it_once_the_packages_work(pair, monkeypatch, request):
    asked = []
    monkeypatch.setattr(WorkerProcess, "warm_up", lambda _worker, job: asked.append(job))
    with monkeypatch.context() as patch:
        patch.setattr(packages, "missing", lambda: ["torch"])
        ui = request.getfixturevalue("real_ui")
        module = slicer.util.getModuleWidget("AttGANRegistration")
        module.enter()
    assert asked == []
    module.enter()
    wait_until(lambda: "..." not in ui.installationLabel.text)
    assert [(job.func, job.args) for job in asked] == [(rehearse, ("auto",))]
    ui.fixedSelector.setCurrentNode(pair.fixed)
    assert len(asked) == 2

    ui.tabs.hide()  # as while another module is open
    ui.movingSelector.setCurrentNode(pair.moving)
    ui.tabs.show()
    assert len(asked) == 2


@pytest.mark.thorough
def test_after_it_a_first_registration_compiles_nothing(worker, shared_data, tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    worker.warm_up(partial(rehearse, "cpu"))
    wait_until(lambda: not job_folders())
    compiled = set(tmp_path.rglob("*.nbc"))
    assert compiled
    fixed, moving = (slicer.util.loadVolume(shared_data / f"brain/{name}.nii.gz") for name in (1000, 1001))
    AttGANRegistrationLogic(worker).register(fixed, moving, device="cpu", show=False)
    assert set(tmp_path.rglob("*.nbc")) == compiled
