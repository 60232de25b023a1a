"""The format of the figures, and stored figures of an earlier one in today's."""

from __future__ import annotations

from typing import Any

from attgan.inspection.pass_fail import CHECKS
from attgan.inspection.reporting import Reporting, reported

FORMAT_VERSION = 2


def upgraded(figures: dict[str, Any]) -> dict[str, Any]:
    """What format 1 did not measure stays unmeasured, so none of its structures passes. Its names are hidden."""
    if figures.get("format_version") != 1:
        return figures
    unmeasured: dict[str, Any] = {**{check.key: None for check in CHECKS}, "folded_cells": None, "flags": []}
    # Its Jacobian's range was of the whole grid, padding and all.
    whole = {key: figures.get(key) for key in unmeasured if key.startswith(("landmark", "inverse"))}
    added = {"format_version": FORMAT_VERSION, "whole_image": unmeasured | whole}
    if "structures" in figures:
        added["structures"] = [unmeasured | {"volume_change_ml": None} | row for row in figures["structures"]]
    return reported(figures | added, Reporting())
