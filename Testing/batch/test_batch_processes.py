"""Real worker processes and a real cluster, on this machine alone, and their deaths."""

import os
import signal
import socket
import subprocess
import sys

import dask
import psutil
import pytest
from distributed import Client

from batch.cohorts import PATIENCE, QUICK, has_ended, is_whole, rows, start, statuses, until
from engine.commands import refused

ALL_OK = dict.fromkeys("abc", "ok")
LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


def test_an_interrupted_and_then_killed_run_leaves_no_process_and_resumes(study, held_on):
    command, out = [study / "pairs.csv", "-o", study / "out", *QUICK, "--jobs", 1], study / "out"
    (study / "b.nrrd.hold").touch()
    # A job in the background is born deaf to Ctrl-C.
    batch = start(*command, start_new_session=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    worker = held_on(study / "b.nrrd")
    until((out / "a").exists)
    os.killpg(batch.pid, signal.SIGINT)  # as a terminal does
    errors = batch.communicate(timeout=PATIENCE)[1]
    assert (batch.returncode, "Traceback" in errors, has_ended(worker)) == (130, False, True)
    first = (out / "a/report.json").stat()

    (study / "b.nrrd.hold").rename(study / "c.nrrd.hold")
    batch = start(*command)
    worker = held_on(study / "c.nrrd")
    until((out / "b").exists)
    batch.kill()
    batch.communicate(timeout=PATIENCE)
    until(lambda: has_ended(worker))
    assert statuses(out) == {"a": "ok", "b": "unfinished", "c": "unfinished"}
    assert (is_whole(out / "b"), (out / "c").exists()) == (True, False)

    (study / "c.nrrd.hold").unlink()
    batch = start(*command)
    assert "Up to date: 2. To register: 1" in batch.communicate(timeout=PATIENCE)[1]
    assert (batch.returncode, statuses(out)) == (0, ALL_OK)
    assert (out / "a/report.json").stat().st_mtime_ns == first.st_mtime_ns
    assert not (out / ".attgan-batch").exists()


def test_a_pair_that_kills_its_process_fails_alone(study, held_on):
    (study / "a.nrrd.fatal").touch()
    batch = start(study / "pairs.csv", "-o", study / "out", *QUICK, "--jobs", 2)
    errors = batch.communicate(timeout=PATIENCE)[1]
    assert (batch.returncode, statuses(study / "out")) == (1, ALL_OK | {"a": "failed"})
    assert "was killed" in rows(study / "out/summary.csv")["a"]["Reason"]
    assert errors.splitlines()[-2].endswith("Pair a failed: the worker process was killed, perhaps for lack of memory")


@pytest.fixture
def cluster(tmp_path_factory, held_on):
    """Its address, its scheduler and its two workers. `held_on` ends them."""
    folder = tmp_path_factory.mktemp("cluster")
    shared = ["--scheduler-file", str(folder / "scheduler.json"), *LOOPBACK]

    def launch(kind, *options):
        command = [sys.executable, "-m", f"distributed.cli.dask_{kind}", *shared, *options]
        return subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL)

    scheduler = launch("scheduler", "--port", "0")
    workers = [launch("worker", "--nthreads", "1", "--no-nanny", "--local-directory", str(folder)) for _ in range(2)]
    until((folder / "scheduler.json").exists)
    with Client(scheduler_file=folder / "scheduler.json", set_as_default=False) as client:
        until(lambda: len(client.nthreads()) == 2)
        address = client.scheduler.address
    for process in (scheduler, *workers):
        listening = [one for one in psutil.Process(process.pid).net_connections() if one.status == psutil.CONN_LISTEN]
        assert {one.laddr.ip for one in listening} == {"127.0.0.1"}
    return address, scheduler, workers


def test_a_cluster_outlives_a_killed_worker_and_a_deadly_pair_and_tells_of_a_lost_scheduler(study, cluster, held_on):
    address, scheduler, workers = cluster
    command = [study / "pairs.csv", "-o", study / "out", *QUICK, "--scheduler", address]
    (study / "b.nrrd.hold").touch()
    (study / "c.nrrd.fatal").touch()
    batch = start(*command)
    held = held_on(study / "b.nrrd")
    (victim,) = (worker for worker in workers if worker.pid == held.ppid())
    victim.kill()
    until(lambda: has_ended(held))
    (study / "b.nrrd.hold").unlink()
    errors = batch.communicate(timeout=PATIENCE)[1]
    assert (batch.returncode, statuses(study / "out")) == (1, ALL_OK | {"c": "failed"}), errors
    assert is_whole(study / "out/b")
    assert float(rows(study / "out/volumes.csv")["b"]["Label 1 (mL)"]) > 0
    assert [worker.poll() for worker in workers if worker is not victim] == [None]

    (study / "c.nrrd.fatal").rename(study / "c.nrrd.hold")
    batch = start(*command, env=os.environ | {"DASK_DISTRIBUTED__COMM__TIMEOUTS__CONNECT": "3s"})
    held_on(study / "c.nrrd")
    scheduler.kill()
    errors = batch.communicate(timeout=PATIENCE)[1]
    assert (batch.returncode, "Traceback" in errors) == (1, False), errors
    assert "was lost" in errors.splitlines()[-1]
    assert statuses(study / "out") == ALL_OK | {"c": "unfinished"}


def test_a_scheduler_that_cannot_be_reached_is_refused_and_so_is_one_without_dask(study, capfd, monkeypatch):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        closed.bind(("127.0.0.1", 0))
        address = "tcp://{}:{}".format(*closed.getsockname())
        command = ["batch", study / "pairs.csv", "-o", study / "out", "--scheduler", address]
        assert refused(capfd, study, *command).startswith(f"no Dask scheduler can be reached at {address}")
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert "pip install distributed" in refused(capfd, study, *command)
