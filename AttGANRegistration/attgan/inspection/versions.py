"""Stored figures of any version, judged as today's are."""

from __future__ import annotations

from typing import Any

from attgan.inspection.pass_fail import CHECKS
from attgan.inspection.reporting import Reporting, reported
from attgan.migrations import inspection_from_format_1


def upgraded(figures: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had no pass or fail table and no choice of identifiers. It gets the default of each."""
    if figures.get("format_version") != 1:
        return figures
    return reported(inspection_from_format_1(figures, (check.key for check in CHECKS)), Reporting())
