"""Stored figures of any version, judged as today's are."""

from __future__ import annotations

from typing import Any, cast

from attgan.inspection.figures import Figures
from attgan.inspection.pass_fail import CHECKS
from attgan.inspection.reporting import Reporting, reported
from attgan.migrations import inspection_from_format_1


def upgraded(figures: dict[str, Any]) -> Figures:
    """Format 1 had no pass or fail table and no choice of identifiers. It gets the default of each."""
    if figures.get("format_version") != 1:
        return cast(Figures, figures)
    filled = inspection_from_format_1(figures, (check.key for check in CHECKS))
    return reported(cast(Figures, filled), Reporting())
