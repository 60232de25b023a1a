"""Installing and repairing with the real pip, offline, in a scratch Python."""

import importlib.metadata
import os
import shutil
import socket
import sys
from functools import partial
from types import SimpleNamespace

import pytest
import qt
import slicer
from scipy import stats

from AttGANRegistrationLib.installation import checkup, packages, pip_runs, pytorch_extension
from AttGANRegistrationLib.installation.install import install
from harness import application, extensions

pytest_plugins = ["module.bare_slicer"]
EVERYTHING = {"torch-2.4.0", "torch_helper-1.0", "safetensors-0.5", "numba-0.61"}


@pytest.fixture
def _not_testing(monkeypatch):
    """As a user starts Slicer, where pip runs in the background."""
    monkeypatch.setattr(application.Application, "testingEnabled", lambda _: False)


@pytest.mark.usefixtures("_not_testing")
def test_pip_takes_the_releases_that_fit_slicers_numpy_while_slicer_stays_usable(bare):
    environment, seen = dict(os.environ), []
    timer = qt.QTimer()
    timer.connect("timeout()", lambda: seen.append(sys.modules["slicer.packaging"].isPipInstallInProgress()))
    timer.start(10)
    assert packages.missing() == ["torch", "safetensors", "numba"]
    findings = install(bare.worker)
    timer.stop()
    assert bare.installed() == EVERYTHING
    assert findings["versions"] == {"torch": "2.4.0", "safetensors": "0.5", "numba": "0.61"}
    assert (packages.missing(), dict(os.environ), bare.worker.busy) == ([], environment, False)
    assert True in seen
    assert "torch" not in sys.modules


def test_slicer_5_10_installs_through_slicer_util_from_a_folder_with_a_space(bare, monkeypatch, tmp_path, request):
    (tmp_path / "Pintér 数据").mkdir()
    logic = slicer.app.applicationLogic()
    request.addfinalizer(partial(logic.SetTemporaryPath, logic.GetTemporaryPath()))
    logic.SetTemporaryPath(str(tmp_path / "Pintér 数据"))
    monkeypatch.setitem(sys.modules, "slicer.packaging", None)
    monkeypatch.setattr(slicer.util, "pip_install", lambda it: slicer.util.executePythonModule("pip", ["install", *it]))
    install(bare.worker)
    assert bare.installed() == EVERYTHING


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_the_pytorch_extension_replaces_no_numpy_and_imports_no_torch_into_slicer(bare):
    install(bare.worker)
    assert bare.installed() == EVERYTHING | {"torchvision-0.19"}
    assert "torch" not in sys.modules


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_scipy_and_the_panel_work_while_the_extension_downloads(bare, monkeypatch):
    run, finders, seen = slicer.util.executePythonModule, list(sys.meta_path), []

    def run_and_look(*arguments, **options):
        run(*arguments, **options)
        seen.append((float(stats.zscore([1.0, 3.0])[1]), "torch" in sys.modules, packages.missing()))

    monkeypatch.setattr(slicer.util, "executePythonModule", run_and_look)
    with pip_runs.guarded():
        pytorch_extension.install_torch(">=2.2")
    assert seen == [(1.0, False, ["safetensors", "numba"])]
    assert ("torch" in sys.modules, sys.meta_path) == (False, finders)


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_pip_takes_over_from_an_extension_that_left_half_a_torch(bare, monkeypatch, caplog):
    def break_off(*_, **__):
        bare.preinstall()
        (bare.site / "torch" / "_library.py").unlink()
        raise ConnectionResetError

    monkeypatch.setattr(extensions.PyTorchUtilsLogic, "installTorch", break_off)
    assert (install(bare.worker)["broken"], bare.installed()) == ({}, EVERYTHING)
    assert "The PyTorch extension could not install torch" in caplog.text


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_an_extension_that_installs_nothing_has_failed(bare, monkeypatch):
    monkeypatch.setattr(extensions.PyTorchUtilsLogic, "installTorch", lambda *_, **__: None)
    with pytest.raises(RuntimeError, match="without installing anything"):
        install(bare.worker, allow_plain_torch=lambda _reason: False)
    assert (bare.installed(), bare.worker.busy) == (set(), False)


@pytest.mark.usefixtures("_not_testing")
def test_when_only_another_numpy_would_do_nothing_is_installed(bare):
    (bare.wheels / "numba-0.61-py3-none-any.whl").unlink()
    with pytest.raises(RuntimeError, match="no release fits the packages that Slicer bundles"):
        install(bare.worker)
    assert (bare.installed(), bare.worker.busy) == (set(), False)


def test_without_a_network_the_error_says_so(bare, monkeypatch):
    with socket.socket() as deaf:  # ours, and never listening
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.delenv("PIP_NO_INDEX")
        monkeypatch.delenv("PIP_FIND_LINKS")
        monkeypatch.setenv("PIP_INDEX_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/simple")
        monkeypatch.setenv("PIP_RETRIES", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(RuntimeError, match="the package server cannot be reached"):
            install(bare.worker)


def test_a_half_finished_installation_is_found_and_repaired(bare):
    bare.preinstall()
    (bare.site / "torch_helper" / "__init__.py").write_text("READY = (")  # a dependency, cut short
    (bare.site / "torch-2.4.0.dist-info" / "RECORD").unlink()  # which pip refuses to replace
    (bare.site / "numba" / "__init__.py").write_text("import os; os._exit(3)".ljust(100))
    shutil.rmtree(bare.site / "safetensors")  # which pip believes is there
    assert packages.missing() == ["safetensors"]
    broken = checkup.check(bare.worker)["broken"]
    assert (broken["numba"], broken["torch"].partition(":")[0]) == ("it crashes Python", "SyntaxError")
    assert install(bare.worker, repair=True)["broken"] == {}
    assert bare.installed() == EVERYTHING


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_an_old_torch_is_reported_and_then_replaced_by_the_extension(bare):
    bare.preinstall()
    code = bare.site / "torch" / "__init__.py"
    code.write_text(code.read_text().replace("2.4.0", "1.13.1+cu117"))
    assert checkup.check(bare.worker)["broken"] == {"torch": "version 1.13.1+cu117 is older than 2.2"}
    assert install(bare.worker, repair=True)["versions"]["torch"] == "2.4.0"
    assert "torchvision-0.19" in bare.installed()


def test_a_broken_package_is_reported_and_not_replaced_unless_repair_is_asked_for(bare):
    bare.preinstall()
    (bare.site / "torch" / "_library.py").unlink()
    with pytest.raises(RuntimeError, match="torch is installed but does not work: ModuleNotFoundError"):
        install(bare.worker)


def test_a_running_job_is_not_interrupted(bare):
    bare.worker.reserve(lambda _event: None)
    with pytest.raises(RuntimeError, match="another job is still running"):
        install(bare.worker)
    assert (bare.worker.busy, bare.installed()) == (True, set())


def test_the_folder_that_an_uninstalled_package_leaves_does_not_count(bare):
    bare.preinstall()
    (bare.site / "numba" / "__init__.py").unlink()
    assert (packages.missing(), packages.download_size()) == (["numba"], "under 100 MB")


@pytest.mark.usefixtures("pytorch_extension_loaded")
@pytest.mark.parametrize(
    ("system", "numpy", "asked", "size"),
    [
        ("darwin", "2.4.6", ["torch>=2.2", "safetensors>=0.4"], "about 300 MB"),
        ("darwin", "2.3.5", ["torch>=2.2", "safetensors>=0.4", "numba>=0.60,<0.63"], "about 300 MB"),
        ("darwin", "2.0.2", ["torch>=2.2", "safetensors>=0.4", "numba>=0.60,<0.63"], "about 300 MB"),
        (
            "win32",
            "2.4.6",
            ["torch>=2.2,!=2.13.*", "safetensors>=0.4", "numba>=0.60"],
            "about 300 MB, or about 3 GB with an NVIDIA GPU",
        ),
    ],
)
def test_each_system_is_asked_for_what_installs_there(monkeypatch, system, numpy, asked, size):
    monkeypatch.setattr(importlib.metadata, "version", {"numpy": numpy}.get)
    for module in (packages, pytorch_extension):
        monkeypatch.setattr(module, "sys", SimpleNamespace(platform=system))
    monkeypatch.setattr(packages.platform, "machine", lambda: "x86_64")
    assert (list(packages.requirements().values()), packages.download_size(["torch"])) == (asked, size)


def test_the_real_packages_pass_the_check(logic):
    findings = checkup.check(logic.worker)
    assert (findings["broken"], set(findings["versions"])) == ({}, {"torch", "safetensors", "numba"})
