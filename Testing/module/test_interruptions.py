"""However a run ends early, the scene is as before, nothing is left behind, and the next run works."""

import os
import signal

import pytest
import slicer

from attgan.errors import Cancelled, InputError
from attgan.worker import protocol
from AttGANRegistrationLib.jobs.run import KILL_AFTER_MS
from module.helpers import job_folders, scene_state, wait_until


def start_and_let_work(logic, pair, behaviour):
    pair.moving.SetName(behaviour)
    stages = []
    run = logic.start(
        pair.fixed, pair.moving, movingLabels=pair.moving_labels, onProgress=lambda stage, _: stages.append(stage)
    )
    wait_until(lambda: "Pretending" in stages)
    return run


def is_running(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


@pytest.fixture
def before(logic, pair):
    """The state of a scene with an earlier result. Afterwards, no job may be left."""
    logic.register(pair.fixed, pair.moving)
    yield scene_state()
    assert job_folders() == []
    assert not logic.worker.busy


def assert_next_run_works(logic, pair):
    pair.moving.SetName("moving")
    assert logic.register(pair.fixed, pair.moving).warped


def test_cancel_keeps_a_worker_that_stops_by_itself(logic, pair, before, monkeypatch):
    monkeypatch.setattr("AttGANRegistrationLib.jobs.run.KILL_AFTER_MS", 60_000)  # however busy the machine is
    pid = logic.worker.pid
    run = start_and_let_work(logic, pair, "endless")
    run.cancel()
    with pytest.raises(Cancelled):
        run.wait()
    assert scene_state() == before
    assert_next_run_works(logic, pair)
    assert logic.worker.pid == pid


def test_cancel_kills_a_stuck_worker_behind_its_launcher(logic, pair, before):
    run = start_and_let_work(logic, pair, "stuck")
    pid = logic.worker.pid
    run.cancel()
    with pytest.raises(Cancelled):
        run.wait()
    assert KILL_AFTER_MS < 2000
    assert not is_running(pid)
    assert scene_state() == before
    assert_next_run_works(logic, pair)


def test_a_result_that_arrives_after_cancel_is_dropped(logic, pair, before, monkeypatch):
    monkeypatch.setattr(protocol, "request_cancel", lambda folder: None)
    monkeypatch.setattr("AttGANRegistrationLib.jobs.run.KILL_AFTER_MS", 60_000)
    run = logic.start(pair.fixed, pair.moving, onProgress=lambda *_: run.cancel())
    with pytest.raises(Cancelled):
        run.wait()
    assert scene_state() == before


def test_a_killed_worker_is_reported_and_replaced(logic, pair, before):
    run = start_and_let_work(logic, pair, "endless")
    os.kill(logic.worker.pid, signal.SIGKILL)
    with pytest.raises(RuntimeError, match="ended unexpectedly"):
        run.wait()
    assert scene_state() == before
    assert_next_run_works(logic, pair)


@pytest.mark.parametrize("role", ["fixed", "moving", "moving_labels"])
def test_deleting_an_input_cancels(logic, pair, before, role):
    run = start_and_let_work(logic, pair, "endless")
    slicer.mrmlScene.RemoveNode(getattr(pair, role))
    without_it = scene_state()
    with pytest.raises(Cancelled, match="an input was deleted"):
        run.wait()
    assert scene_state() == without_it


def test_closing_the_scene_cancels(logic, pair, before):
    run = start_and_let_work(logic, pair, "endless")
    slicer.mrmlScene.Clear()
    empty = scene_state()
    with pytest.raises(Cancelled, match="the scene was closed"):
        run.wait()
    assert scene_state() == empty


@pytest.mark.parametrize(
    ("behaviour", "error", "words"), [("refused", InputError, "is constant"), ("faulty", RuntimeError, "on purpose")]
)
def test_an_error_in_the_worker_is_raised_with_its_message(logic, pair, before, behaviour, error, words):
    pair.moving.SetName(behaviour)
    with pytest.raises(error, match=words):
        logic.register(pair.fixed, pair.moving)
    assert scene_state() == before


def test_an_error_in_the_progress_callback_ends_the_run(logic, pair, before):
    with pytest.raises(ZeroDivisionError):
        logic.register(pair.fixed, pair.moving, onProgress=lambda stage, share: 1 / 0)
    assert scene_state() == before


def test_a_full_disk_leaves_no_job(logic, pair, before, monkeypatch):
    def fill_up(folder, *_):
        (folder / "request").touch()
        raise OSError("No space left on device")

    monkeypatch.setattr(protocol, "write_request", fill_up)
    with pytest.raises(OSError, match="No space"):
        logic.register(pair.fixed, pair.moving)
    assert scene_state() == before


def test_a_second_run_is_refused_while_one_is_going(logic, pair, before):
    run = start_and_let_work(logic, pair, "endless")
    with pytest.raises(RuntimeError, match="still running"):
        logic.register(pair.fixed, pair.moving)
    assert not run.finished
    logic.worker.stop()
    assert isinstance(run.error, Cancelled)


def test_a_cancel_before_the_worker_has_the_job_ends_the_run(logic, pair, before):
    finished = []
    run = logic.start(pair.fixed, pair.moving, onFinished=finished.append)
    run.cancel()
    with pytest.raises(Cancelled):
        run.wait()
    assert (finished, scene_state()) == ([run], before)


def test_an_idle_worker_ends_but_a_working_one_does_not(logic, pair, monkeypatch):
    monkeypatch.setattr("AttGANRegistrationLib.jobs.worker_process.IDLE_MS", 1)
    pids = []
    logic.register(pair.fixed, pair.moving, onProgress=lambda *_: pids.append(logic.worker.pid))
    wait_until(lambda: logic.worker.pid is None)
    assert not is_running(pids[-1])
    assert_next_run_works(logic, pair)
