"""Starts the harness, unless the tests run in the Slicer application, and gives each test an empty scene."""

import sys
from importlib import import_module

import pytest
import slicer

from harness.example_pairs import add_pair
from module import fake_worker, helpers, in_application

pytest.register_assert_rewrite("module.view_checks")
if in_application.IN_APPLICATION:
    in_application.prepare()
    # These test the harness itself or the sources, or need a Python of their own.
    collect_ignore_glob = ["test_stand_in_*", "test_run_in_slicer.py", "test_translation.py"]
    collect_ignore_glob += ["test_installation*", "test_packaging.py"]
else:
    import_module("harness.application").start()  # before the test files are imported: the module's code imports `qt`

from AttGANRegistration import AttGANRegistrationLogic  # noqa: E402
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess  # noqa: E402
from AttGANRegistrationLib.views.side_by_side import OWN_VIEWS  # noqa: E402


def pytest_configure(config):
    config.addinivalue_line("markers", "harness: starts another Slicer or ends this one, so the application skips it")


def pytest_runtest_setup(item):
    if in_application.IN_APPLICATION and item.get_closest_marker("harness"):
        pytest.skip("needs the harness")


def _remove_our_views():
    """They outlive a scene, and every view slows down each later change of it."""
    for name in OWN_VIEWS:
        for class_name in ("vtkMRMLSliceNode", "vtkMRMLSliceCompositeNode"):
            if node := slicer.mrmlScene.GetSingletonNode(name, class_name):
                slicer.mrmlScene.RemoveNode(node)


@pytest.fixture(autouse=True)
def _no_warm_up(monkeypatch):
    """It would register the example whenever a test opens the panel. test_warm_up.py has it."""
    monkeypatch.setattr(WorkerProcess, "warm_up", lambda _worker, _job: None)


@pytest.fixture(autouse=True)
def _empty_scene_and_no_printed_errors(capfd):
    """Slicer only prints the errors of VTK, of slots and of observers. Here they fail the test."""
    yield
    slicer.mrmlScene.Clear()
    if not in_application.IN_APPLICATION:  # which would destroy them only once the tests have ended
        _remove_our_views()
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
