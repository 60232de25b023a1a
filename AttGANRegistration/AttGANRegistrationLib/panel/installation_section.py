"""The line below the tabs that says what registration will run on, or offers to install or repair what it lacks."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import slicer
from slicer.i18n import tr as _

from attgan.errors import Cancelled
from AttGANRegistrationLib.installation import packages, pytorch_extension
from AttGANRegistrationLib.installation.checkup import BackgroundCheck
from AttGANRegistrationLib.installation.install import install
from AttGANRegistrationLib.parameters import Parameters

if TYPE_CHECKING:
    from AttGANRegistrationLib.logic import AttGANRegistrationLogic

logger = logging.getLogger(__name__)


class InstallationSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic) -> None:
        self._ui = ui
        self._logic = logic
        self._check = BackgroundCheck(self._take_findings)
        self._checked = self.installing = self._closed = False
        self.on_installing: Callable[[], None] = lambda: None  # called as an installation starts, and as it ends
        self.on_checked: Callable[[], None] = lambda: None
        self._outcome = ""  # why the last attempt left something missing or broken
        ui.installButton.connect("clicked()", self._install_if_allowed)

    @property
    def has_news(self) -> bool:
        return self.installing or bool(self._outcome)

    @property
    def all_work(self) -> bool:
        """Whether every package has been tried, with success."""
        return self._check.findings is not None and not (self._broken() or self._check.running or self.installing)

    def refresh(self) -> None:
        if self._closed:
            return
        missing = packages.missing()
        if missing:
            self._checked = False
            self._check.findings = None
        elif not self._checked and not self.installing:
            self._checked = True
            self._check.start()
        lacking = bool(missing or self._broken()) and not self.installing
        lines = (self._outcome if lacking else "", self._status(missing))
        self._ui.installationLabel.text = "\n".join(filter(None, lines))
        self._ui.installButton.text = _("Install...") if missing else _("Repair...")
        self._ui.installButton.visible = lacking

    def close(self) -> None:
        self._closed = True
        self._check.stop()

    def ensure_ready(self) -> bool:
        """Whether a registration can start, after installing what it lacks if the user agrees.

        Slicer stays usable during an installation, so read the user's choices after this call, not before.
        """
        usable = not (packages.missing() or self._broken().keys() - {"numba"})  # without Numba it is only slower
        return not self.installing and (usable or self._install_if_allowed()) and not self._closed

    def on_failure(self, error: Exception) -> None:
        """A failure of the worker, unlike bad input, may come from a broken package."""
        if isinstance(error, RuntimeError):
            self._checked = False
            self.refresh()

    def _take_findings(self) -> None:
        self.refresh()
        self.on_checked()

    def _broken(self) -> dict[str, str]:
        return self._check.findings["broken"] if self._check.findings else {}

    def _status(self, missing: list[str]) -> str:
        if self.installing:
            return _("Installing. This can take several minutes.")
        if missing:
            text = _("Not installed yet: {packages}. Apply offers to install what is missing.")
            return text.format(packages=", ".join(missing))
        if broken := self._broken():
            text = _("{package} does not work: {reason}")
            return "\n".join(text.format(package=name, reason=reason) for name, reason in broken.items())
        if (findings := self._check.findings) is None:
            return _("Looking for a GPU...") if self._check.running else _("PythonSlicer could not be started.")
        chosen = Parameters(self._logic.getParameterNode()).settings.get("device", "auto")
        if chosen == "cpu":
            return _("Runs on: CPU")
        if findings["gpu_problem"]:
            return _("Runs on: CPU, because the GPU failed ({reason})").format(reason=findings["gpu_problem"])
        if chosen == "cuda" and findings["device"] != "cuda":
            return _("torch finds no CUDA GPU. Choose another device.")
        return _("Runs on: {device}").format(device=findings["device_name"])

    def _install_if_allowed(self) -> bool:
        """Whether every package works afterwards."""
        missing = packages.missing()
        installed = False
        if not _has_consent(missing or list(self._broken()), repair=not missing):
            return False
        self.installing = True
        self._outcome = ""
        self._check.stop()  # it holds files open, and its answer would be out of date
        self.refresh()
        self.on_installing()
        try:
            if "torch" in missing and _adds_extension_first():
                self._outcome = _("The PyTorch extension was added. Restart Slicer, then press Apply again.")
            else:
                self._check.findings = install(self._logic.worker, not missing, _allows_plain_torch)
                installed = True
        except Cancelled:
            logger.info("The installation was cancelled")
        except Exception as error:
            logger.exception("The packages could not be installed")
            self._outcome = _("The installation failed: {reason}").format(reason=error)
        self.installing = False
        self._checked = installed
        self.refresh()
        if not self._closed:
            self.on_installing()
        return installed


def _has_consent(names: list[str], repair: bool) -> bool:
    if repair:
        question = _("These Python packages do not work: {packages}.\n\nDownload them again ({size}) and replace them?")
    else:
        question = _("Registration needs these Python packages: {packages}.\n\nDownload ({size}) and install them now?")
    question = question.format(packages=", ".join(names), size=packages.download_size(names))
    promise = _("Slicer's own numpy, scipy, SimpleITK and VTK stay as they are.")
    return slicer.util.confirmOkCancelDisplay(f"{question} {promise}")


def _adds_extension_first() -> bool:
    """Whether the user wanted the PyTorch extension and got it. If not, plain torch follows."""
    offer = _(
        "Slicer's PyTorch extension picks the torch that suits this computer's GPU. Add it first?\n\n"
        "Yes: add the extension. Slicer then needs a restart.\n"
        "No: install plain torch now. On Windows that uses the CPU only."
    )
    if not (pytorch_extension.can_be_added() and slicer.util.confirmYesNoDisplay(offer)):
        return False
    try:
        if pytorch_extension.add():
            return True
    except Exception:
        logger.exception("The PyTorch extension could not be added")
    if _allows_plain_torch(_("it could not be downloaded")):
        return False
    raise Cancelled


def _allows_plain_torch(reason: str) -> bool:
    question = _(
        "The PyTorch extension failed: {reason}\n\n"
        "Install plain torch with pip instead ({size})? On Windows that uses the CPU only."
    )
    size = packages.download_size(["torch"], plain=True)
    return slicer.util.confirmOkCancelDisplay(question.format(reason=reason, size=size))
