"""Fixtures for every test, and the rule that a skip fails in CI."""

import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"
WITH_ALL_TURNS = ("test_real_", "test_turns", "test_large_motion", "test_command_line", "test_same_patient")
# Before torch is imported. The test processes share the cores, and threads that wait for each other would waste them.
if "PYTEST_XDIST_WORKER" in os.environ:
    os.environ |= dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "LP_NUM_THREADS"), "1")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real scans, which may not be redistributed with the project."""
    if not (SHARED / "data").is_dir():
        pytest.skip("needs the real scans in ../shared/data")
    return SHARED / "data"


@pytest.fixture(scope="module", autouse=True)
def _few_turns(request):
    """Trying every turn is a quarter of a small registration. Only real scans and the tests of large moves need it."""
    name, folder = request.path.stem, request.path.parent.name
    with pytest.MonkeyPatch.context() as patch:
        if folder in ("api", "batch", "engine", "files") and not name.startswith(WITH_ALL_TURNS):
            patch.setattr("attgan.methods.linear.starts._turns_in_space", lambda: [[[-1, 0, 0], [0, -1, 0], [0, 0, 1]]])
        yield


@pytest.fixture(autouse=True)
def _numpy_alone():
    """An earlier test's registration must not leave its compiled twins to this one."""
    from attgan.system.twins import use_twins

    use_twins({})


def fail_skip_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skip_in_ci((yield))


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A file stays in one process. So do the module's tests: they share a Slicer, whose layout outlives a scene."""
    for item in items:
        item.add_marker(pytest.mark.xdist_group("module" if item.path.parent.name == "module" else item.path.stem))
