"""The panel's words for a cine's result. They are of its figures as last measured."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from attgan.inspection import verdict
from attgan.inspection.figures import Verdict
from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.panel.wording import sentence


def ejection(result: CineResult) -> tuple[str, str]:
    """The left ventricle's ejection fraction, and what to know when reading it."""
    if (figures := result.recall("figures")) is None:
        return _("Not measured"), sentence(result.recall("problem"))
    if not figures["structures"]:
        return "", _("Outline the heart on one frame to get its volumes, ejection fraction and strain.")
    if figures["cavity"] is None:
        return "", _("On the Cine tab, say which structure is the cavity to get the ejection fraction.")
    return _("Ejection fraction: {value}").format(value=_fraction(figures["cavity"])), _caveat(figures["cavity"])


def verdict_of(result: CineResult) -> Verdict:
    report = result.report
    if "verdict" in report:
        return report["verdict"]
    return verdict.verdict_of(verdict.of_a_run(report["warnings"], report.get("notices", [])))  # of an older scene


def reasons(result: CineResult) -> list[str]:
    figures = result.recall("figures")
    found = verdict_of(result)["reasons"]
    if figures and figures["single_slice"]:
        found.append(_("The volumes are those of one slice, not of the whole heart."))
    return found


def main_figures(result: CineResult) -> dict[str, str]:
    figures = result.recall("figures")
    report = result.report
    rows = _heart(figures) if figures else {}
    rows[_("Folded cells")] = f"{report['quality']['folded_cells']:,}"
    rows[_("Inverse error")] = f"{report['quality']['inverse_error_mm']:.3f} mm"
    run = _("to frame {frame}, in {seconds:.1f} s on {device}")
    rows[_("Registered")] = run.format(
        frame=result.reference, seconds=report["seconds"]["total"], device=report["device"]
    )
    return rows


def _heart(figures: dict[str, Any]) -> dict[str, str]:
    rows = {}
    volumes = _("EDV {edv_ml:.1f}, ESV {esv_ml:.1f}, SV {stroke_volume_ml:.1f} mL")
    frames = _("end-diastole {end_diastole}, end-systole {end_systole}")
    if left := figures["cavity"]:
        rows[_("LV volumes")] = volumes.format(**left)
        rows[_("LV frames")] = frames.format(**left)
    if right := figures["right_ventricle"]:
        rows[_("RV ejection")] = ". ".join(filter(None, (_fraction(right), right["agreement"])))
        rows[_("RV volumes")] = volumes.format(**right)
        rows[_("RV frames")] = frames.format(**right)
    if not rows:
        rows[_("End-diastole")] = _("frame {end_diastole} ({end_diastole_from})").format(**figures)
    if strain := figures["strain"]:
        peaks = {name: strain[name]["peak_percent"] for name in ("circumferential", "radial")}
        rows[_("Peak strain")] = _("circumferential {circumferential:.1f}%, radial {radial:.1f}%").format(**peaks)
    elif figures["no_strain_reason"]:
        rows[_("No strain")] = figures["no_strain_reason"]
    if excluded := figures["excluded_slices"]:
        rows[_("Excluded slices")] = ", ".join(map(str, excluded))
    return rows


def _fraction(ventricle: dict[str, Any]) -> str:
    value = ventricle["ejection_fraction_percent"]
    return _("none, as it is empty") if value is None else f"{value:.1f}%"


def _caveat(ventricle: dict[str, Any]) -> str:
    return _("From your own outlines of both frames.") if ventricle["both_drawn"] else ventricle["agreement"] or ""
