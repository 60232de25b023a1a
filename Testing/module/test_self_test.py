"""Reload, and the self-test behind "Reload and Test"."""

import pytest
import slicer

from AttGANRegistrationLib import self_test
from AttGANRegistrationLib.jobs.worker_process import WorkerProcess
from module.helpers import run_in_slicer

RELOAD_AND_TEST = """
import logging
from AttGANRegistrationLib.panel.panel import Panel
from AttGANRegistrationLib.jobs.worker_process import shared_worker

logging.basicConfig(level=logging.INFO)
refreshed, refresh = [], Panel.refresh
Panel.refresh = lambda panel, *event: (refreshed.append(panel), refresh(panel))
selectModule("AttGANRegistration")
first = getModuleWidget("AttGANRegistration")
first.logic.checkInstallation()
assert shared_worker().pid

fixed, moving, _labels = first.logic.loadExample()
first.onReload()
qt.QCoreApplication.sendPostedEvents(None, qt.QEvent.DeferredDelete)  # as the application's event loop would
second = getModuleWidget("AttGANRegistration")
second.ui.swapButton.click()
fixed.SetName("renamed")  # which a selector of the first panel, if it lived on, would announce as its choice
assert second.ui.fixedSelector.currentNode() is moving
assert second is not first and second.logic.worker is first.logic.worker and not shared_worker().pid
slicer.mrmlScene.Clear()
refreshed.clear()
second.onReloadAndTest()
assert set(refreshed) == {getModuleWidget("AttGANRegistration").panel}
"""


@pytest.mark.harness
def test_reload_and_test_passes_and_leaves_one_panel_and_one_worker(tmp_path):
    (tmp_path / "script.py").write_text(RELOAD_AND_TEST)
    finished = run_in_slicer(tmp_path / "script.py")
    assert finished.returncode == 0, finished.stderr
    assert "The self-test passed" in finished.stderr
    assert "Registration was not tried" not in finished.stderr
    assert not any(sign in finished.stderr for sign in ("ERR|", "WARN|", "Traceback")), finished.stderr


def test_a_scene_with_data_is_kept_unless_the_user_lets_it_go(pair, monkeypatch):
    questions = []
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", questions.append)
    self_test.AttGANRegistrationTest().runTest()
    assert (len(questions), slicer.mrmlScene.IsNodePresent(pair.fixed) > 0) == (1, True)
    slicer.mrmlScene.Clear()
    self_test.AttGANRegistrationTest().setUp()
    assert len(questions) == 1


def test_the_self_test_notices_a_worker_that_outlives_its_launcher():
    case = self_test.AttGANRegistrationTest()
    case.setUp()
    case.logic.worker = WorkerProcess(["-m", "attgan.worker.server"])  # never tells its process ID
    with pytest.raises(AssertionError, match="still running behind PythonSlicer"):
        case.test_cancel_ends_a_worker_that_does_not_listen()
