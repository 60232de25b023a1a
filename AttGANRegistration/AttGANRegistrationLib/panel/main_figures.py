"""The few figures of a pair's result that the panel gives beside the verdict. One that was not measured has no row."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from slicer.i18n import tr as _

from attgan.migrations import quality_under_todays_names
from AttGANRegistrationLib.panel.wording import choice_name
from AttGANRegistrationLib.results import InspectionResult, RegistrationResult


def main_figures(result: InspectionResult) -> dict[str, str]:
    report: Mapping[str, Any] = result.report if isinstance(result, RegistrationResult) else {}
    stored = quality_under_todays_names(report.get("quality", {})) | (result.figures or {})
    figures = {name: value for name, value in stored.items() if value is not None}
    return _of_the_repair(figures) | _of_the_match(figures) | _of_the_shape(figures) | _of_the_run(report)


def _of_the_repair(figures: dict[str, Any]) -> dict[str, str]:
    if "repair" not in figures:
        return {}
    words = _("{moved_voxels:,} voxels moved, {mean_move_mm:.2f} mm on average, {max_move_mm:.2f} mm at most")
    return {_("Repair"): words.format(**figures["repair"])}


def _of_the_match(figures: dict[str, Any]) -> dict[str, str]:
    rows = {}
    if "likely_error_mm" in figures:
        is_found = round(figures["likely_error_mm"], 2) > 0  # "0.00 mm" would claim more than a search can know
        words = _("{likely_error_mm:.2f} mm on average") if is_found else _("none found")
        rows[_("Likely error")] = words.format(**figures)
    for title, after, before, shape in (
        (_("Mean Dice"), "dice", "dice_before", "{:.3f}"),
        (_("Landmark error"), "landmark_error_mm", "landmark_error_before_mm", "{:.2f} mm"),
        (_("Local correlation"), "local_correlation_after", "local_correlation_before", "{:.2f}"),
    ):
        if after in figures and before in figures:
            values = {"after": shape.format(figures[after]), "before": shape.format(figures[before])}
            rows[title] = _("{after}, from {before}").format(**values)
        elif after in figures:
            rows[title] = shape.format(figures[after])
    if "landmarks_left_out" in figures:
        rows[_("Landmarks left out")] = _("{landmarks_left_out}, being guides").format(**figures)
    counts = figures["pass_fail"]["counts"] if "pass_fail" in figures else {}
    if counts.get("pass") or counts.get("fail"):
        rows[_("Tolerances")] = figures["pass_fail"]["summary"]
    return rows


def _of_the_shape(figures: dict[str, Any]) -> dict[str, str]:
    known = {
        "folded_cells": (_("Folded cells"), "{folded_cells:,}"),
        "jacobian_min": (_("Jacobian"), _("{jacobian_min:.2f} to {jacobian_max:.2f}")),
        "inverse_error_mm": (_("Inverse error"), "{inverse_error_mm:.3f} mm"),
    }
    rows = {title: shape.format(**figures) for name, (title, shape) in known.items() if name in figures}
    if (total := figures.get("all_structures")) and total["volume_change"]:
        change = "{volume_change_ml:+.2f} mL, {volume_change_percent:+.1f}% ({volume_change})".format(**total)
        rows[_("All structures")] = "; ".join([change, *total["flags"]])
    return rows


def _of_the_run(report: Mapping[str, Any]) -> dict[str, str]:
    rows = {}
    if (miss := report.get("quality", {}).get("guide_error_mm")) is not None:
        rows[_("Left at the guides")] = f"{miss:.2f} mm"
    if report.get("metric", "ncc") != "ncc":  # results of older scenes name none
        rows[_("Metric")] = choice_name("metric", report["metric"])
    if report:
        rows[_("Time")] = _("{total:.1f} s on {device}").format(
            total=report["seconds"]["total"], device=report["device"]
        )
    return rows
