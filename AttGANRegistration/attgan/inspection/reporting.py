"""What a reviewer chooses about a report. All of it can change without measuring again."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from attgan.errors import InputError
from attgan.inspection.figures import Figures
from attgan.inspection.identifiers import Identifiers, identifier_figures
from attgan.inspection.pass_fail import held_against, shortfall
from attgan.inspection.tolerances import Tolerances
from attgan.inspection.verdict import with_shortfall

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

    def __post_init__(self) -> None:
        for name, kind in (("tolerances", Tolerances), ("reviewer", str), ("comment", str), ("identifiers", bool)):
            if not isinstance(value := getattr(self, name), kind):
                raise InputError(f"{name} must be of type {kind.__name__}, not {value!r}")

    @classmethod
    def of(cls, figures: Figures) -> Reporting:
        return cls(Tolerances(**figures["tolerances"]), figures["reviewer"], figures["comment"], figures["identifiers"])


def reported(figures: Figures, reporting: Reporting, identifiers: Identifiers | None = None) -> Figures:
    """The same measurements, judged and signed anew. `identifiers` are shown only if `reporting` asks for them."""
    figures = {
        **held_against(figures, reporting.tolerances),
        **identifier_figures(figures, (identifiers or Identifiers()) if reporting.identifiers else None),
        "direction": DIRECTION,
        "reviewer": _printable(reporting.reviewer),
        "comment": _printable(reporting.comment),
    }
    figures["verdict"] = with_shortfall(figures["verdict"], shortfall(figures))
    return figures


def _printable(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text.replace("\r\n", "\n"))
