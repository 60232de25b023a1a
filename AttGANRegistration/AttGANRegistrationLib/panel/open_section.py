"""The button that opens a folder of the command line's results, or a row of a batch."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import qt
from slicer.i18n import tr as _

from AttGANRegistrationLib.jobs import result_folders
from AttGANRegistrationLib.jobs.run import Run
from AttGANRegistrationLib.logic import AttGANRegistrationLogic
from AttGANRegistrationLib.panel.launcher import Launcher, offer_readers
from AttGANRegistrationLib.panel.status_strip import StatusStrip
from AttGANRegistrationLib.parameters import Parameters


class OpenSection:
    def __init__(self, ui: Any, logic: AttGANRegistrationLogic, launcher: Launcher, strip: StatusStrip) -> None:
        self._ui = ui
        self._logic = logic
        self._launcher = launcher
        self._strip = strip
        self._last_folder = ""
        ui.openResultsButton.connect("clicked()", lambda: launcher.launch(self._open))

    def refresh(self) -> None:
        self._ui.openResultsButton.enabled = not self._launcher.busy

    def _open(self, onFinished: Callable[[Run], None], **callbacks: Any) -> Run | None:
        if not (path := ask_for_folder(self._ui.openResultsButton, self._last_folder)):
            return None
        self._last_folder = path
        rows = result_folders.batch_rows(result_folders.folder_at(path))
        row = ask_for_row(self._ui.openResultsButton, rows) if rows else None
        if rows and row is None:
            return None
        folder = result_folders.folder_of_pair(path, row)
        if not offer_readers(result_folders.packages_to_read(folder)):
            return None

        def finish(run: Run) -> None:
            onFinished(run)
            if run.result and not (run.result.fixed and run.result.moving):
                words = _("To compare the images, choose this run's fixed and moving volumes, and open it again.")
                self._strip.say(words)

        chosen = Parameters(self._logic.getParameterNode()).inputs
        options = {"mustFit": False, "show": "review", "onFinished": finish, **callbacks}
        return self._logic.startOpeningResults(folder, chosen.fixed, chosen.moving, **options)


def ask_for_folder(parent: qt.QWidget, start: str) -> str:
    return qt.QFileDialog.getExistingDirectory(parent, _("Open the folder of a registration or a batch"), start)


def ask_for_row(parent: qt.QWidget, rows: list[result_folders.Row]) -> str | None:
    """Those that need a look come first, and those without results last."""
    ordered = sorted(rows, key=lambda row: (row.folder is None, row.status == "ok"))
    by_text = {f"{row.name} ({row.status})": row.name for row in ordered}
    dialog = qt.QInputDialog(parent)
    dialog.setWindowTitle(_("Open a row of the batch"))
    dialog.setLabelText(_("Pair:"))
    dialog.setComboBoxItems(list(by_text))
    dialog.setOption(qt.QInputDialog.UseListViewForComboBoxItems)
    chosen = by_text.get(dialog.textValue()) if dialog.exec_() else None
    dialog.deleteLater()
    return chosen
