"""The strip below the tabs: progress, Cancel, and what the last action had to say."""

from __future__ import annotations

import logging
from collections.abc import Callable
from typing import Any

from attgan.errors import Cancelled, InputError
from AttGANRegistrationLib.panel.wording import describe_error

logger = logging.getLogger(__name__)

Attempt = Callable[[Callable[[], str]], None]
"""Runs a short action, and tells the user what it returns or why it failed."""

_MOST_LINES = 5  # a longer message scrolls


class StatusStrip:
    def __init__(self, ui: Any) -> None:
        self._ui = ui
        self._working = False
        ui.dismissButton.connect("clicked()", self.dismiss)
        self.show_outcome("")

    def show_progress(self, words: str, share: float | None) -> None:
        """Without a share, the bar only shows that something goes on."""
        self._working = True
        self._ui.progressBar.maximum = 0 if share is None else 100
        self._ui.progressBar.value = round(100 * (share or 0))
        self.say(words)

    def show_outcome(self, words: str) -> None:
        self._working = False
        self.say(words)

    def dismiss(self) -> None:
        if not self._working:
            self.say("")

    def attempt(self, action: Callable[[], str]) -> None:
        try:
            words = action()
        except Exception as error:
            if not isinstance(error, (Cancelled, InputError)):
                logger.exception("The action failed")
            words = describe_error(error)
        if words:
            self.say(words)

    def say(self, words: str) -> None:
        ui = self._ui
        ui.statusLabel.text = words
        ui.statusStrip.visible = self._working or bool(words)
        ui.progressBar.visible = ui.cancelButton.visible = self._working
        ui.dismissButton.visible = not self._working
        ui.messageArea.visible = bool(words)
        width = ui.tabs.width - 2 * ui.dismissButton.sizeHint.width()  # the area's own is not known until it is shown
        most = _MOST_LINES * ui.statusLabel.fontMetrics().lineSpacing()
        ui.messageArea.setFixedHeight(min(max(ui.statusLabel.heightForWidth(width), 0), most))
