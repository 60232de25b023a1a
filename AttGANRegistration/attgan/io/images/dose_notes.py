"""How the header of an image says that it is a dose, and in which units."""

from __future__ import annotations

import re
from pathlib import Path

UNKNOWN_UNITS = "unknown"
KEY = "attgan_dose_units"


def units_from(text: str) -> str:
    """Such as DICOM's GY and RELATIVE. Other text could break a header."""
    return text if re.fullmatch(r"[A-Za-z%]{1,16}", text) else UNKNOWN_UNITS


def dose_notes(units: str | None, path: Path) -> dict[str, str]:
    """As ITK takes them. NIfTI has no keys, only one line of description."""
    if units is None:
        return {}
    return {"ITK_FileNotes": description(units)} if path.name.endswith((".nii", ".nii.gz")) else {KEY: units}


def description(units: str) -> str:
    return f"{KEY}={units}"


def units_in_notes(notes: dict[str, str]) -> str | None:
    return units_from(notes[KEY]) if KEY in notes else None


def units_in_description(text: str) -> str | None:
    key, _, units = text.partition("=")
    return units_in_notes({key: units})
