"""A study to register, workers that run in the test's own process, and traps for real ones."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import attgan
from attgan.batch import local
from attgan.batch.serving import _answer
from attgan.batch.task import Task
from batch.cohorts import save_subject, until

# Python runs this in every new process. It acts when a worker opens a scan that has a marker file beside it.
TRAPS = """
import os, signal, sys, time

def trap(event, arguments):
    if event == "open" and "attgan.batch.serving" in sys.modules and str(arguments[0]).endswith(".nrrd"):
        if os.path.exists(f"{arguments[0]}.fatal"):
            os.kill(os.getpid(), signal.SIGKILL)
        if os.path.exists(hold := f"{arguments[0]}.hold"):
            os.mkdir(f"{hold}.{os.getpid()}")
            while os.path.exists(hold):
                time.sleep(0.05)

sys.addaudithook(trap)
"""


@pytest.fixture
def study(tmp_path):
    """Holds pairs.csv, with an atlas that moves to the subjects a, b and c."""
    save_subject(tmp_path / "atlas.nrrd", labels=tmp_path / "labels.nrrd")
    for shift, name in enumerate("abc", 1):
        save_subject(tmp_path / f"{name}.nrrd", shift=shift / 2)
    lines = [f"{name},{name}.nrrd,atlas.nrrd,labels.nrrd\n" for name in "abc"]
    (tmp_path / "pairs.csv").write_text("".join(["id,fixed,moving,moving_labels\n", *lines]))
    return tmp_path


@pytest.fixture
def registered(monkeypatch):
    """Spares each run the import of torch. Lists the fixed images that workers were given."""
    given = []

    class InThisProcess:
        alive = True

        def __init__(self, threads):
            pass

        def call(self, function, argument):
            if isinstance(argument, Task):
                given.append(argument.files["fixed"].stem)
            return _answer(function, (argument,))

        def stop(self):
            pass

    monkeypatch.setattr(local, "Worker", InThisProcess)
    monkeypatch.setattr(local, "usable_cores", lambda: 1)
    return given


@pytest.fixture
def held_on(tmp_path_factory, monkeypatch):
    """Sets the traps. Gives a function that waits for a worker to be held on a scan, and returns its process."""
    folder = tmp_path_factory.mktemp("traps")
    (folder / "sitecustomize.py").write_text(TRAPS)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(folder), str(Path(attgan.__file__).parents[1])]))
    earlier = set(psutil.Process().children(recursive=True))

    def wait(scan):
        mark = until(lambda: next(scan.parent.glob(f"{scan.name}.hold.*"), None))
        mark.rmdir()
        return psutil.Process(int(mark.suffix[1:]))

    yield wait
    for process in set(psutil.Process().children(recursive=True)) - earlier:
        with suppress(psutil.NoSuchProcess):
            process.kill()
