"""A Slicer without torch. pip itself is never run."""

import importlib.metadata
import importlib.util
from pathlib import Path
from subprocess import CalledProcessError
from types import SimpleNamespace

import pytest
import slicer

from AttGANRegistrationLib import dependencies
from module.helpers import apply_and_wait, choose


@pytest.fixture
def bare(monkeypatch):
    """Hides the worker's packages until `slicer.util.pip_install` is called, and answers the question about that."""
    state = SimpleNamespace(absent={"torch", "numba"}, consent=False, question="", arguments=None, pins=None)
    find_spec = importlib.util.find_spec

    def ask(question):
        state.question = question
        return state.consent

    def pip_install(arguments):
        state.arguments, state.absent = arguments, set()
        state.pins = Path(arguments[arguments.index("--constraint") + 1]).read_text().lower().split()

    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name in state.absent else find_spec(name))
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", ask)
    monkeypatch.setattr(slicer.util, "pip_install", pip_install)
    return state


def test_nothing_is_installed_without_consent(ui, pair, bare):
    choose(ui, pair)
    assert "Not installed yet: torch, numba" in ui.statusLabel.text
    ui.applyButton.click()
    assert "torch, numba" in bare.question
    assert dependencies.download_size() in bare.question
    assert bare.arguments is None
    assert (ui.applyButton.enabled, ui.cancelButton.enabled) == (True, False)


def test_with_consent_apply_installs_around_slicers_own_packages_and_registers(ui, pair, bare):
    choose(ui, pair)
    bare.consent = True
    apply_and_wait(ui)
    assert bare.arguments[:3] == ["torch>=2.2", "numba>=0.60", "--only-binary=:all:"]
    assert bare.pins == [f"{it}=={importlib.metadata.version(it)}" for it in ("numpy", "scipy", "simpleitk", "vtk")]
    assert (ui.resultSection.visible, ui.statusLabel.text) == (True, "")


def test_a_failed_installation_is_shown_and_can_be_tried_again(ui, pair, bare, monkeypatch):
    def fail(arguments):
        raise CalledProcessError(1, arguments)

    monkeypatch.setattr(slicer.util, "pip_install", fail)
    choose(ui, pair)
    bare.consent = True
    ui.applyButton.click()
    assert ui.statusLabel.text.startswith("Failed: pip could not install torch, numba")
    assert ui.applyButton.enabled


def test_the_console_says_how_to_install_and_does_not(logic, pair, bare):
    with pytest.raises(RuntimeError, match=r"needs torch, numba; .*installDependencies\(\)"):
        logic.register(pair.fixed, pair.moving)
    assert bare.arguments is None


def test_intel_macos_does_without_numba(monkeypatch):
    monkeypatch.setattr(dependencies, "sys", SimpleNamespace(platform="darwin"))
    monkeypatch.setattr(dependencies.platform, "machine", lambda: "x86_64")
    assert list(dependencies.requirements()) == ["torch", "safetensors"]
