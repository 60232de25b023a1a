"""Stored figures of any version, judged as today's are."""

from __future__ import annotations

from typing import Any, cast

from attgan.inspection.figures import Figures
from attgan.inspection.pass_fail import CHECKS
from attgan.inspection.reporting import Reporting, judged, reported
from attgan.migrations import inspection_from_format_1, inspection_from_format_2


def upgraded(figures: dict[str, Any]) -> Figures:
    """Format 1 had no pass or fail table and no choice of identifiers. It gets the default of each."""
    version = figures.get("format_version")
    if version == 1:
        figures = inspection_from_format_1(figures, (check.key for check in CHECKS))
        return reported(cast(Figures, inspection_from_format_2(figures)), Reporting())
    if version == 2:
        stored = cast(Figures, inspection_from_format_2(figures))
        return judged(stored, Reporting.of(stored))
    return cast(Figures, figures)
