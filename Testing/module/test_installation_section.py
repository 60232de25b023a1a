"""The panel's line about packages, and the questions before anything is downloaded."""

from types import SimpleNamespace

import pytest
import slicer

from AttGANRegistration import AttGANRegistrationLogic
from AttGANRegistrationLib.installation import packages
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from harness import application, extensions
from module.helpers import apply_and_wait, choose, wait_until

pytest_plugins = ["module.bare_slicer"]


@pytest.fixture
def shown(bare, monkeypatch):
    """`answers` are given to the questions in turn; one question more raises."""
    form = slicer.util.loadUI(str(application.MODULE_FOLDER / "Resources" / "UI" / "Installation.ui"))
    form.show()
    ui, logic = slicer.util.childWidgetVariables(form), AttGANRegistrationLogic(bare.worker)
    it = SimpleNamespace(label=ui.installationLabel, button=ui.installButton, logic=logic, questions=[], answers=[])
    it.section = InstallationSection(ui, logic)

    def ask(question):
        it.questions.append(question)
        return it.answers.pop(0)

    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", ask)
    monkeypatch.setattr(slicer.util, "confirmYesNoDisplay", ask)
    yield it
    it.section.close()
    form.close()


def settled_text(shown):
    shown.section.refresh()
    wait_until(lambda: "..." not in shown.label.text)
    return shown.label.text


def test_it_says_what_is_missing_and_installs_nothing_without_consent(shown, bare):
    assert settled_text(shown).startswith("Not installed yet: torch, safetensors, numba.")
    assert (shown.button.visible, shown.button.text, shown.questions) == (True, "Install...", [])
    shown.answers = [False]
    assert not shown.section.ensure_ready()
    assert "torch, safetensors, numba" in shown.questions[0]
    assert "about 3 GB" in shown.questions[0]
    assert (bare.installed(), bare.worker.pid) == (set(), None)


def test_plain_torch_is_installed_when_the_extension_cannot_be_had(shown):
    shown.answers = [True, True, True]
    assert shown.section.ensure_ready()
    assert "could not be downloaded" in shown.questions[2]
    assert (packages.missing(), shown.label.text, shown.button.visible) == ([], "Runs on: CPU", False)


def test_declining_plain_torch_too_installs_nothing(shown, bare):
    shown.answers = [True, True, False]
    assert not shown.section.ensure_ready()
    assert (bare.installed(), shown.button.visible) == (set(), True)
    assert shown.label.text.startswith("Not installed yet")


@pytest.mark.usefixtures("pytorch_extension_loaded")
def test_plain_pip_is_offered_when_the_extension_cannot_fetch_its_helper(shown, bare, monkeypatch):
    def fetch(_logic):
        slicer.util.executePythonModule("pip", ["install", str(bare.wheels / "light-the-torch.zip")])

    monkeypatch.setattr(extensions.PyTorchUtilsLogic, "_installLightTheTorch", fetch)
    shown.answers = [True, False]
    assert not shown.section.ensure_ready()
    assert shown.questions[1].startswith("The PyTorch extension failed: pip failed: Could not install packages")
    assert "plain torch with pip instead (about 3 GB)" in shown.questions[1]
    assert (bare.installed(), shown.label.text.startswith("The installation failed")) == (set(), True)
    shown.answers = [True, True]
    assert shown.section.ensure_ready()
    assert (packages.missing(), shown.label.text, shown.answers) == ([], "Runs on: CPU", [])


def test_adding_the_extension_leaves_the_restart_to_the_user(shown, bare, monkeypatch):
    calls = []

    def add(manager, *arguments):
        calls.append((*arguments, manager.interactive))
        return True

    monkeypatch.setattr(extensions.qSlicerExtensionsManagerModel, "installExtensionFromServer", add)
    shown.answers = [True, True]
    assert not shown.section.ensure_ready()
    assert (calls, slicer.app.extensionsManagerModel().interactive) == ([("PyTorch", False, False)], True)
    assert "Restart Slicer" in shown.label.text
    assert bare.installed() == set()


def test_a_failed_installation_says_why_and_can_be_tried_again(shown, bare):
    (bare.wheels / "safetensors-0.5-py3-none-any.whl").unlink()
    shown.answers = [True, False]
    assert not shown.section.ensure_ready()
    assert shown.label.text.startswith("The installation failed: pip failed: Could not find a version that satisfies")
    assert "safetensors>=0.4" in shown.label.text
    assert shown.button.visible


def test_the_device_is_found_without_the_worker_and_follows_the_setting(shown, bare, monkeypatch):
    bare.preinstall()
    monkeypatch.setenv("TINY_GPU", "working")
    shown.section.refresh()
    assert shown.label.text == "Looking for a GPU..."
    assert shown.section.ensure_ready()
    assert not bare.worker.busy
    slicer.mrmlScene.Clear()
    assert (settled_text(shown), bare.worker.pid, shown.button.visible) == ("Runs on: Tiny <b>GPU</b>", None, False)
    shown.logic.getParameterNode().SetParameter("device", "cpu")
    assert settled_text(shown) == "Runs on: CPU"


@pytest.mark.parametrize(
    ("gpu", "device", "text"),
    [
        ("unsupported", "auto", "Runs on: CPU, because the GPU failed (RuntimeError: no kernel image is available)"),
        ("", "cuda", "torch finds no CUDA GPU. Choose another device."),
    ],
)
def test_a_gpu_that_cannot_compute_is_not_promised(shown, bare, monkeypatch, gpu, device, text):
    bare.preinstall()
    monkeypatch.setenv("TINY_GPU", gpu)
    shown.logic.getParameterNode().SetParameter("device", device)
    assert settled_text(shown) == text


def test_a_failed_run_brings_the_offer_to_repair(shown, bare):
    bare.preinstall()
    assert settled_text(shown) == "Runs on: CPU"
    (bare.site / "torch" / "_library.py").unlink()
    shown.section.on_failure(RuntimeError("ModuleNotFoundError"))
    wait_until(lambda: shown.button.visible)
    assert shown.label.text == "torch does not work: ModuleNotFoundError: No module named 'torch._library'"
    shown.answers = [False, True]
    assert not shown.section.ensure_ready()
    shown.button.click()
    assert "Download them again (about 3 GB)" in shown.questions[1]
    assert (shown.label.text, shown.button.visible) == ("Runs on: CPU", False)


def test_a_broken_numba_offers_repair_but_does_not_stop_apply(shown, bare):
    bare.preinstall()
    (bare.site / "numba" / "__init__.py").write_text("raise ImportError('Numba needs NumPy 1.0')")
    assert settled_text(shown) == "numba does not work: ImportError: Numba needs NumPy 1.0"
    assert (shown.section.ensure_ready(), shown.button.text) == (True, "Repair...")


def test_a_package_that_crashes_python_is_named(shown, bare):
    bare.preinstall()
    (bare.site / "torch" / "_library.py").write_text("import os; os._exit(3)")
    assert settled_text(shown) == "torch does not work: it crashes Python"


def test_the_first_apply_installs_with_consent_and_then_registers(ui, logic, pair, bare, monkeypatch, request):
    request.addfinalizer(logic.worker.stop)  # it will have started in the scratch Python
    choose(ui, pair)
    assert ui.installationLabel.text.startswith("Not installed yet")
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda _question: False)
    ui.applyButton.click()
    assert (bare.installed(), logic.results(), ui.applyButton.enabled) == (set(), [], True)
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda _question: True)
    apply_and_wait(ui)
    assert (len(logic.results()), ui.installationLabel.text) == (1, "Runs on: CPU")


def test_an_installation_shows_on_every_tab_and_cancel_drops_the_run_behind_it(ui, logic, pair, monkeypatch):
    seen = []

    def install(*_arguments):
        ui.tabs.setCurrentWidget(ui.resultTab)
        seen.extend([ui.progressBar.visible, ui.installationLabel.visible, ui.installationLabel.text[:10]])
        ui.cancelButton.click()
        seen.append(ui.statusLabel.text[:27])
        monkeypatch.setattr(packages, "missing", list)

    choose(ui, pair)
    monkeypatch.setattr(packages, "missing", lambda: ["numba"])
    monkeypatch.setattr(slicer.util, "confirmOkCancelDisplay", lambda _question: True)
    monkeypatch.setattr("AttGANRegistrationLib.panel.installation_section.install", install)
    apply_and_wait(ui)
    assert seen == [True, True, "Installing", "Nothing will be registered."]
    assert (ui.statusLabel.text, logic.results(), ui.applyButton.enabled) == ("Cancelled.", [], True)


def test_the_console_says_how_to_install_and_does_not(logic, pair, bare):
    with pytest.raises(RuntimeError, match=r"needs torch, safetensors, numba; .*installDependencies\(\)"):
        logic.register(pair.fixed, pair.moving)
    assert bare.installed() == set()
