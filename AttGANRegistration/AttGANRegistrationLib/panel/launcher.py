"""The one run that the panel has going, from the click through any installation to its end."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

import slicer
from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from AttGANRegistrationLib.installation import readers
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from AttGANRegistrationLib.panel.status_strip import StatusStrip
from AttGANRegistrationLib.panel.wording import describe_error, sentence

logger = logging.getLogger(__name__)


class Launcher:
    def __init__(
        self, ui: Any, strip: StatusStrip, installation: InstallationSection, refresh: Callable[[], None]
    ) -> None:
        self._ui = ui
        self._strip = strip
        self._installation = installation
        self._refresh_panel = refresh
        self._launched = False  # from the click on, so also while packages are installed
        self._cancelled = False
        self._run: Run | None = None
        installation.on_installing = self._show_installing
        ui.cancelButton.connect("clicked()", self._cancel)
        ui.cancelButton.enabled = False

    @property
    def busy(self) -> bool:
        return self._launched or self._installation.installing

    def launch(self, start: Callable[..., Run | None]) -> None:
        self._launched = True
        self._cancelled = False
        self._refresh()
        self._show_progress(_("Starting"), 0.0)
        try:
            self._run = start(onProgress=self._show_progress, onFinished=self._finish)
        except Exception as error:
            if not isinstance(error, (Cancelled, InputError)):
                logger.exception("The run could not start")
            self._end(describe_error(error))
            return
        if self._run is None:
            self._end("")
        elif self._cancelled:
            self._run.cancel()

    def ensure_ready(self) -> bool:
        """Whether a registration can start. If not, the line about the packages says why."""
        ready = self._installation.ensure_ready()
        if self._cancelled:
            raise Cancelled
        return ready

    def _refresh(self) -> None:
        self._ui.cancelButton.enabled = self._launched
        self._refresh_panel()

    def _cancel(self) -> None:
        self._cancelled = True
        if self._installation.installing:
            self._strip.say(_("Nothing will be registered. The installation goes on, so that no package is left half."))
        elif self._run is not None:
            self._strip.say(_("Cancelling..."))
            self._run.cancel()

    def _show_installing(self) -> None:
        if self.busy:
            self._strip.show_progress("", None)
        else:
            self._strip.show_outcome("")
        self._refresh()

    def _show_progress(self, stage: str, share: float) -> None:
        self._strip.show_progress(f"{stage}...", share)

    def _finish(self, run: Run) -> None:
        self._end("" if run.error is None else describe_error(run.error))
        if run.error is not None and not isinstance(run.error, (Cancelled, InputError)):
            self._installation.on_failure(run.error)

    def _end(self, outcome: str) -> None:
        self._run = None
        self._launched = False
        self._refresh()
        self._strip.show_outcome(outcome)


def offer_readers(names: list[str]) -> bool:
    """Whether these packages are there, or are now."""
    if absent := readers.missing(names):
        question = _("Reading these files needs more Python packages: {names}.\n\nDownload (about 10 MB) and install?")
        if not slicer.util.confirmOkCancelDisplay(question.format(names=", ".join(absent))):
            return False
        readers.install(absent)
    return True


def obstacle(check: Callable[[], object]) -> str:
    try:
        check()
    except InputError as error:
        return sentence(error)
    return ""


def say(label: Any, text: str) -> None:
    label.text = text
    label.visible = bool(text)
