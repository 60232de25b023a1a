"""Gets the worker ready while the user is still choosing, so that the first Apply is as quick as the second."""

from __future__ import annotations

import logging
from functools import partial
from typing import Any

from attgan.worker.rehearsal import rehearse
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.installation_section import InstallationSection
from AttGANRegistrationLib.parameters import Parameters

logger = logging.getLogger(__name__)


class WarmUp:
    """Opening the panel or choosing an input in it asks for one. It waits until the packages are known to work."""

    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, installation: InstallationSection) -> None:
        self._ui = ui
        self._logic = logic
        self._installation = installation
        self._is_wanted = False
        installation.on_checked = self._start
        for selector in (ui.fixedSelector, ui.movingSelector, ui.cineSelector):
            selector.connect("currentNodeChanged(vtkMRMLNode*)", lambda node: self.request() if node else None)

    def request(self) -> None:
        self._is_wanted = True
        self._start()

    def _start(self) -> None:
        if not (self._is_wanted and self._installation.all_work):
            return
        self._is_wanted = False
        if not self._ui.tabs.isVisible():  # the selectors also follow a script, or a scene that another module loads
            return
        device = Parameters(self._logic.getParameterNode()).all_settings["device"]
        try:
            self._logic.worker.warm_up(partial(rehearse, device))
        except (OSError, RuntimeError):  # Apply will meet the same, and tell the user
            logger.warning("The worker could not be warmed up", exc_info=True)
