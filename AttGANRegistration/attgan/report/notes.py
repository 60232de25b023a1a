"""What a reader must know to read the figures: what was matched, and which landmarks do not count."""

from __future__ import annotations

from typing import Any

_METRICS = {
    "mi": "mutual information",
    "mind": "local structure (MIND)",
    "mi+mind": "mutual information and local structure (MIND)",
}


def run_notes(report: dict[str, Any]) -> list[str]:
    """From the report of a registration. Correlation is the usual metric, and gets no note."""
    metric = _METRICS.get(report.get("metric", ""))
    return ([f"The images were matched by {metric}."] if metric else []) + figure_notes(report.get("quality", {}))


def figure_notes(figures: dict[str, Any]) -> list[str]:
    notes = []
    if "guide_error_mm" in figures:
        notes.append(f"The guide landmarks end {figures['guide_error_mm']:.2f} mm from their partners on average.")
    if count := figures.get("landmarks_left_out"):
        which = "1 landmark is a guide, so it is" if count == 1 else f"{count} landmarks are guides, so they are"
        notes.append(f"{which} left out of the landmark error.")
    return notes
