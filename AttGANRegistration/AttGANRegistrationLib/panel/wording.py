"""The panel's words for a choice, for a result and for a run that gave none."""

from __future__ import annotations

from collections.abc import Iterable

from slicer.i18n import tr as _

from attgan.errors import Cancelled, InputError
from attgan.inspection.figures import Verdict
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
            "general": _("General: any two scans"),
            "brain": _("Brain: two heads or brains"),
            "body": _("Body: a breathing chest or belly"),
            "fast": _("Fast: a first look"),
            "cardiac": _("Cardiac: frames of a cine"),
            "same-patient": _("Same patient: change over time"),
            "published": _("Published recipe: can fold"),
        },
        "linear": {"none": _("None"), "rigid": _("Rigid"), "affine": _("Affine")},
        "metric": {
            "auto": _("Automatic"),
            "ncc": _("Correlation"),
            "mi": _("Mutual information"),
            "mind": _("Local structure (MIND)"),
            "mi+mind": _("Mutual information and structure"),
            "ncc+mi+mind": _("Correlation, information and structure"),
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


def bullets(sentences: Iterable[str]) -> str:
    return "\n".join(f"\N{BULLET} {it}" for it in sentences)


def describe_error(error: Exception) -> str:
    cause = str(error).rstrip(".")
    if isinstance(error, Cancelled):
        return _("Cancelled: {cause}.").format(cause=cause) if cause else _("Cancelled.")
    if isinstance(error, InputError):
        return _("Not done: {cause}.").format(cause=cause)
    return _("Failed: {cause}. Details are under View > Error Log.").format(cause=cause or type(error).__name__)
