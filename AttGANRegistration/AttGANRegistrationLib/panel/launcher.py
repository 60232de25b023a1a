"""The one run that the panel has going, with its progress and Cancel on every tab."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from AttGANRegistrationLib.panel.wording import describe_error, sentence

logger = logging.getLogger(__name__)


class Launcher:
    def __init__(self, installation: InstallationSection) -> None:
        self.installation = installation
        self.busy = False  # from the click on, so also while packages are installed
        self._run: Run | None = None
        self._tabs: list[tuple[Any, Any, Any, Callable[[], None]]] = []
        self._outcome, self._outcome_label = "", None  # why the last run gave no result, and where it was started

    def add_tab(self, label: Any, bar: Any, cancel: Any, refresh: Callable[[], None]) -> None:
        self._tabs.append((label, bar, cancel, refresh))
        cancel.connect("clicked()", self._cancel)

    def tell(self, label: Any, obstacle: str) -> None:
        """Refresh the tab of this label. `obstacle` is why its button is disabled."""
        for own, bar, cancel, _refresh in self._tabs:
            if own is label:
                cancel.enabled = bar.visible = self._run is not None
        if not self.busy:
            say(label, "\n".join(filter(None, (self._outcome if label is self._outcome_label else "", obstacle))))

    def forget_outcome(self) -> None:
        """With other choices or another result, why the last run ended is no longer news."""
        self._outcome = ""

    def launch(self, start: Callable[..., Run | None], label: Any) -> None:
        self._outcome = ""
        self._outcome_label = label
        self.busy = True
        self._refresh()
        self._show_progress(_("Starting"), 0.0)
        try:
            self._run = start(onProgress=self._show_progress, onFinished=self._finish)
        except Exception as error:
            if not isinstance(error, InputError):
                logger.exception("The run could not start")
            self._outcome = describe_error(error)
        self.busy = self._run is not None
        self._refresh()

    def _refresh(self) -> None:
        for *_controls, refresh in self._tabs:
            refresh()

    def _cancel(self) -> None:
        if self._run is not None:
            for label, *_others in self._tabs:
                say(label, _("Cancelling..."))
            self._run.cancel()

    def _show_progress(self, stage: str, share: float) -> None:
        for label, bar, *_others in self._tabs:
            say(label, f"{stage}...")
            bar.value = round(100 * share)

    def _finish(self, run: Run) -> None:
        self._run = None
        self.busy = False
        self._outcome = "" if run.error is None else describe_error(run.error)
        self._refresh()
        if run.error is not None and not isinstance(run.error, (Cancelled, InputError)):
            self.installation.on_failure(run.error)


def obstacle(check: Callable[[], object]) -> str:
    try:
        check()
    except InputError as error:
        return sentence(error)
    return ""


def say(label: Any, text: str) -> None:
    label.text = text
    label.visible = bool(text)
