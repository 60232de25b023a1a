"""What a reviewer chooses about a report. All of it can change without measuring again."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from attgan.errors import InputError
from attgan.inspection.figures import Figures
from attgan.inspection.identifiers import Identifiers, identifier_figures
from attgan.inspection.pass_fail import held_against, tolerance_findings
from attgan.inspection.tolerances import Tolerances
from attgan.inspection.verdict import verdict_of

DIRECTION = (
    "The moving image is deformed onto the fixed image, which stays. "
    "The transform takes a point of the fixed image to the same anatomy in the moving image. "
    "A Jacobian above 1, or a positive volume change, means larger in the moving image than in the fixed one."
)
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f]")  # a scene file cannot hold them


@dataclass(frozen=True)
class Reporting:
    tolerances: Tolerances = field(default_factory=Tolerances)
    reviewer: str = ""
    comment: str = ""
    identifiers: bool = False  # whether to name the images and the patient
    named: tuple[str, ...] = ()  # tolerances that the user set to their defaults, so that they apply to two people too

    def __post_init__(self) -> None:
        for name, kind in (("tolerances", Tolerances), ("reviewer", str), ("comment", str), ("identifiers", bool)):
            if not isinstance(value := getattr(self, name), kind):
                raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}")

    @classmethod
    def of(cls, figures: Figures) -> Reporting:
        limits = figures["tolerances"]
        named = tuple(name for name in figures["tolerances_set"] if limits[name] == getattr(Tolerances, name))
        return cls(Tolerances(**limits), figures["reviewer"], figures["comment"], figures["identifiers"], named)


def reported(figures: Figures, reporting: Reporting, identifiers: Identifiers | None = None) -> Figures:
    """The same measurements, judged and signed anew. `identifiers` are shown only if `reporting` asks for them."""
    return {
        **judged(figures, reporting),
        **identifier_figures(figures, (identifiers or Identifiers()) if reporting.identifiers else None),
        "direction": DIRECTION,
        "reviewer": _printable(reporting.reviewer),
        "comment": _printable(reporting.comment),
    }


def judged(figures: Figures, reporting: Reporting) -> Figures:
    """With the pass or fail table and the verdict that these tolerances give."""
    figures = held_against(figures, reporting.tolerances, reporting.named)
    return figures | {"verdict": verdict_of([*figures["findings"], *tolerance_findings(figures)])}


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n"))
