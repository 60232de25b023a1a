"""The panel's words for a cine's result. They are of its figures as last measured."""

from __future__ import annotations

from typing import Any

from slicer.i18n import tr as _

from AttGANRegistrationLib.cine.result import CineResult
from AttGANRegistrationLib.panel.wording import sentence


def ejection(result: CineResult) -> tuple[str, str]:
    """The left ventricle's ejection fraction, and what to know when reading it."""
    if (figures := result.recall("figures")) is None:
        return _("Not measured"), sentence(result.recall("problem"))
    if not figures["structures"]:
        return "", _("Outline the heart on one frame to get its volumes, ejection fraction and strain.")
    if figures["cavity"] is None:
        return "", _("Say which structure is the cavity to get the ejection fraction.")
    return _("Ejection fraction: {value}").format(value=_fraction(figures["cavity"])), _caveat(figures["cavity"])


def warnings(result: CineResult) -> list[str]:
    figures = result.recall("figures")
    found = result.report["warnings"]
    if figures and figures["single_slice"]:
        found.append(_("The volumes are those of one slice, not of the whole heart."))
    return found


def summary(result: CineResult) -> str:
    figures = result.recall("figures")
    report = result.report
    quality = _("Folded cells: {folded_cells:,}; inverse error: {inverse_error_mm:.3f} mm").format(**report["quality"])
    run = _("Registered to frame {frame} in {seconds:.1f} s on {device}")
    run = run.format(frame=result.reference, seconds=report["seconds"]["total"], device=report["device"])
    return "\n".join([*(_heart(figures) if figures else ()), quality, run]).strip()


def _heart(figures: dict[str, Any]) -> list[str]:
    lines = [_volumes(figures["cavity"])] if figures["cavity"] else []
    if right := figures["right_ventricle"]:
        headline = _("Right ventricle: ejection fraction {value}").format(value=_fraction(right))
        lines += ["", *filter(None, (headline, right["agreement"], _volumes(right))), ""]
    if not lines:
        lines.append(_("End-diastole: frame {end_diastole} ({end_diastole_from})").format(**figures))
    if strain := figures["strain"]:
        peaks = {name: strain[name]["peak_percent"] for name in ("circumferential", "radial")}
        lines.append(_("Peak strain: circumferential {circumferential:.1f}%, radial {radial:.1f}%").format(**peaks))
    elif figures["no_strain_reason"]:
        lines.append(_("No strain: {no_strain_reason}").format(**figures))
    if excluded := figures["excluded_slices"]:
        lines.append(_("Excluded slices: {numbers}").format(numbers=", ".join(map(str, excluded))))
    return lines


def _volumes(ventricle: dict[str, Any]) -> str:
    volumes = _("EDV {edv_ml:.1f} mL, ESV {esv_ml:.1f} mL, SV {stroke_volume_ml:.1f} mL")
    frames = _("End-diastole: frame {end_diastole}; end-systole: frame {end_systole}")
    return f"{volumes}\n{frames}".format(**ventricle)


def _fraction(ventricle: dict[str, Any]) -> str:
    value = ventricle["ejection_fraction_percent"]
    return _("none, as it is empty") if value is None else f"{value:.1f}%"


def _caveat(ventricle: dict[str, Any]) -> str:
    return _("From your own outlines of both frames.") if ventricle["both_drawn"] else ventricle["agreement"] or ""
