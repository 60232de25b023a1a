"""What may tell who was scanned. The names of files and nodes often do, so they count."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass
from typing import Any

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


def identifier_figures(figures: dict[str, Any], shown: Identifiers | None) -> dict[str, Any]:
    """With None, stand-ins. An image that was not given stays without a name."""
    known = shown or Identifiers()
    found = dict[str, Any](identifiers=shown is not None)
    for key, stand_in in STAND_INS.items():
        found[key] = None if figures[key] is None else _base_name(getattr(known, key)) or stand_in
    for side, patient in (("fixed", known.fixed_patient), ("moving", known.moving_patient)):
        found |= {f"{side}_patient_name": patient.name or None, f"{side}_patient_id": patient.id or None}
    return found


def _base_name(name: str) -> str:
    """A path names its owner, so its folders go. A node's name may hold a slash, and stays whole."""
    is_path = _LIKE_A_PATH.search(name) or os.path.exists(name)  # noqa: PTH110 (pathlib raises on a very long name)
    return re.split(r"[/\\]", name.rstrip("/\\"))[-1] if is_path else name
