"""What may tell who was scanned. The names of files and nodes often do, so they count."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

from attgan.inspection.figures import IdentifierFigures

_LIKE_A_PATH = re.compile(r"^([/\\~]|\.\.?[/\\]|[A-Za-z]:[/\\])|\.[A-Za-z]\w{0,4}$")
STAND_INS = {"name": "the transform", "fixed_name": "the fixed image", "moving_name": "the moving image"}


@dataclass(frozen=True)
class Patient:
    name: str = ""
    id: str = ""


@dataclass(frozen=True)
class Identifiers:
    """Each is empty where it is not known."""

    name: str = ""  # of the transform
    fixed_name: str = ""
    moving_name: str = ""
    fixed_patient: Patient = Patient()
    moving_patient: Patient = Patient()


def identifier_figures(figures: IdentifierFigures, shown: Identifiers | None) -> IdentifierFigures:
    """With None, stand-ins. An image that was not given stays without a name."""
    known = shown or Identifiers()
    fixed_name = _base_name(known.fixed_name) or STAND_INS["fixed_name"]
    moving_name = _base_name(known.moving_name) or STAND_INS["moving_name"]
    return {
        "identifiers": shown is not None,
        "name": _base_name(known.name) or STAND_INS["name"],
        "fixed_name": None if figures["fixed_name"] is None else fixed_name,
        "moving_name": None if figures["moving_name"] is None else moving_name,
        "fixed_patient_name": known.fixed_patient.name or None,
        "fixed_patient_id": known.fixed_patient.id or None,
        "moving_patient_name": known.moving_patient.name or None,
        "moving_patient_id": known.moving_patient.id or None,
    }


def _base_name(name: str) -> str:
    """A path names its owner, so its folders go. A node's name may hold a slash, and stays whole."""
    is_path = _LIKE_A_PATH.search(name) or os.path.exists(name)  # noqa: PTH110 (pathlib raises on a very long name)
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] if is_path else name
