"""The panel's words for a choice, for a result and for a run that gave none."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from attgan.inspection.figures import Verdict
from attgan.migrations import quality_under_todays_names
from AttGANRegistrationLib.results import InspectionResult, RegistrationResult


def choice_name(setting: str, value: str) -> str:
    names = {
        "method": {
            "auto": _("Automatic"),
            "attgan": _("Attentional GAN"),
            "fcnet": _("FCNet, no training set"),
            "refine": _("Refinement only, no network"),
            "symmetric": _("Symmetric, for one patient"),
            "affine": _("Affine only"),
            "rigid": _("Rigid only"),
        },
        "preset": {
            "general": _("General"),
            "brain": _("Brain"),
            "body": _("Body"),
            "fast": _("Fast"),
            "cardiac": _("Cardiac"),
            "same-patient": _("Same patient"),
            "published": _("Published recipe"),
        },
        "linear": {"none": _("None"), "rigid": _("Rigid"), "affine": _("Affine")},
        "metric": {
            "auto": _("Automatic"),
            "ncc": _("Correlation"),
            "mi": _("Mutual information"),
            "mind": _("Local structure (MIND)"),
            "mi+mind": _("Mutual information and structure"),
            "ncc+mi+mind": _("All three"),
        },
        "device": {"auto": _("Automatic"), "cpu": _("CPU"), "cuda": _("GPU (CUDA)")},
    }
    return names[setting][value]


def sentence(message: object) -> str:
    """The engine's messages are clauses."""
    text = str(message).strip()
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")


def verdict_of(result: InspectionResult) -> Verdict:
    if result.figures is not None:
        return result.figures["verdict"]
    assert isinstance(result, RegistrationResult)  # a scene of format 1 holds no other kind
    return {
        "level": "",
        "headline": _("Inspect this transform to get a verdict."),
        "reasons": result.report["warnings"],
    }


def main_figures(result: InspectionResult) -> str:
    report: Mapping[str, Any] = result.report if isinstance(result, RegistrationResult) else {}
    stored = result.figures or quality_under_todays_names(report["quality"])
    figures = {name: value for name, value in stored.items() if value is not None}
    lines = {
        "dice": _("Mean Dice: {dice:.3f}"),
        "landmark_error_mm": _("Landmark error: {landmark_error_mm:.2f} mm"),
        "landmarks_left_out": _("Landmarks left out, being guides: {landmarks_left_out}"),
        "folded_cells": _("Folded cells: {folded_cells:,}"),
        "jacobian_min": _("Jacobian: {jacobian_min:.2f} to {jacobian_max:.2f}"),
        "inverse_error_mm": _("Inverse error: {inverse_error_mm:.3f} mm"),
    }
    if result.figures is None:  # otherwise the verdict's reasons give it
        lines["local_correlation_after"] = _(
            "Local correlation: {local_correlation_before:.2f} before, {local_correlation_after:.2f} after"
        )
    shown = [line.format(**figures) for name, line in lines.items() if name in figures]
    if (total := figures.get("all_structures")) and total["volume_change"]:
        change = _("Volume change of all structures: {volume_change_ml:+.2f} mL, {volume_change_percent:+.1f}%")
        shown.append("; ".join([f"{change.format(**total)} ({total['volume_change']})", *total["flags"]]))
    if "pass_fail" in figures:
        shown.insert(0, _("Pass or fail: {summary}").format(**figures["pass_fail"]))
    if "repair" in figures:
        words = _(
            "Repair: {moved_voxels:,} voxels moved, {mean_move_mm:.2f} mm on average, {max_move_mm:.2f} mm at most"
        )
        shown.insert(0, words.format(**figures["repair"]))
    if (miss := report.get("quality", {}).get("guide_error_mm")) is not None:
        shown.append(_("Distance left at the guides: {miss:.2f} mm").format(miss=miss))
    if report.get("metric", "ncc") != "ncc":  # results of older scenes name none
        shown.append(_("Metric: {name}").format(name=choice_name("metric", report["metric"])))
    if report:
        shown.append(
            _("Time: {seconds:.1f} s on {device}").format(seconds=report["seconds"]["total"], device=report["device"])
        )
    return "\n".join(shown)


def describe_error(error: Exception) -> str:
    cause = str(error).rstrip(".")
    if isinstance(error, Cancelled):
        return _("Cancelled: {cause}.").format(cause=cause) if cause else _("Cancelled.")
    if isinstance(error, InputError):
        return _("Not done: {cause}.").format(cause=cause)
    return _("Failed: {cause}. Details are under View > Error Log.").format(cause=cause or type(error).__name__)
