"""Starts the harness, and gives each test an empty scene."""

import sys

import pytest
import slicer

from harness import application
from harness.example_pairs import add_pair
from module import fake_worker, helpers

pytest.register_assert_rewrite("module.view_checks")
application.start()  # before the test files are imported: the module's code imports `qt`

from AttGANRegistration import AttGANRegistrationLogic  # noqa: E402
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess  # noqa: E402


@pytest.fixture(autouse=True)
def _empty_scene_and_no_printed_errors(capfd):
    """Slicer only prints the errors of VTK, of slots and of observers. Here they fail the test."""
    yield
    slicer.mrmlScene.Clear()
    slicer.mrmlScene.SetRootDirectory("")  # which outlives a scene
    printed = capfd.readouterr().err
    sys.stderr.write(printed)
    assert not any(sign in printed for sign in ("ERR|", "WARN|", "Traceback")), printed


@pytest.fixture(scope="session")
def _fake_worker():
    # With -c, as with -m, Python imports from the worker's working directory.
    worker = WorkerProcess(["-c", f"import runpy; runpy.run_path({fake_worker.__file__!r}, run_name='__main__')"])
    yield worker
    worker.stop()


@pytest.fixture
def logic(_fake_worker):
    """A logic whose worker gives a known result at once."""
    return AttGANRegistrationLogic(_fake_worker)


@pytest.fixture
def pair():
    return add_pair(helpers.small_inputs())


@pytest.fixture
def real_ui():
    """The controls of the module's panel, with the real worker behind them."""
    slicer.util.selectModule("AttGANRegistration")
    ui = slicer.util.getModuleWidget("AttGANRegistration").ui
    ui.tabs.setCurrentWidget(ui.pairTab)
    return ui


@pytest.fixture
def ui(real_ui, logic, monkeypatch):
    """The same controls, with the worker of `logic`."""
    monkeypatch.setattr(slicer.util.getModuleLogic("AttGANRegistration"), "worker", logic.worker)
    return real_ui
