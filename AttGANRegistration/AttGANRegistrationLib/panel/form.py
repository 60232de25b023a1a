"""Puts the panel's forms together.

The panel takes the room that Slicer gives it and no more. Each tab scrolls by itself, so that the strip for progress
and messages below them stays in sight.
"""

from __future__ import annotations

from collections.abc import Callable

import qt
import slicer

# Each form, and the widget of an earlier one that holds it.
_HOLDERS = {
    "Installation": "installationHolder",
    "AttGANRegistration": "pairTabContents",
    "Fuse": "fuseSection",
    "Cine": "cineTabContents",
    "Result": "resultTabContents",
    "PairResult": "pairResultHolder",
    "CineResult": "cineResultHolder",
    "Places": "placesPageContents",
    "Report": "reportHolder",
}


def load_form(resource_path: Callable[[str], str]) -> qt.QWidget:
    form = slicer.util.loadUI(resource_path("UI/Panel.ui"))
    for name, holder in _HOLDERS.items():
        part = slicer.util.loadUI(resource_path(f"UI/{name}.ui"))
        slicer.util.findChild(form, holder).layout().addWidget(part)
    return form
