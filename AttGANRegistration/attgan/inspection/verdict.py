"""The verdict on a transform's figures. It needs no labels, and never says that a result is correct."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from attgan.inspection.metrics import EXTREME

Figures = dict[str, Any]
Findings = Iterator[tuple[str, str]]  # a level and a sentence

HEADLINES = {"bad": "Do not use this result as it is", "check": "Check this result", "good": "No problem found"}
_EXTREME_SHARE = 0.001
_PLAUSIBLE_STRETCH = 1.5
_LITTLE_OVERLAP, _HARDLY_ANY_OVERLAP = 0.5, 0.05
_LOOSE_INVERSE, _WRONG_INVERSE = 0.5, 3  # voxels
# Local correlation and shared information. A linear map cannot match different people closely, while a flexible
# field can make anything correlate somewhat.
_NO_MATCH = (0.1, 0.05)
_FAIR_IF_LINEAR = (0.15, 0.05)
_FAIR_IF_DEFORMED = (0.3, 0.15)
_CLOSE_CORRELATION, _MUCH_INFORMATION = 0.95, 0.4
_DEFORMS = 0.01  # SD of log J
_GAIN = 0.05  # of what was left to gain
_LOSS, _GREAT_LOSS = 0.03, 0.3  # of what there was


def judge(figures: Figures) -> dict[str, Any]:
    """The worst finding sets the level, and the reasons come worst first."""
    findings = [finding for rule in (_folds, _shape, _match, _inverse) for finding in rule(figures)]
    findings.sort(key=lambda finding: list(HEADLINES).index(finding[0]))
    return _verdict(findings[0][0], [sentence for _, sentence in findings])


def with_warnings(verdict: dict[str, Any], warnings: Sequence[str], notices: Sequence[str] = ()) -> dict[str, Any]:
    """With the registration's own warnings among the reasons. Any that is not a mere notice rules out "good"."""
    level = verdict["level"]
    reasons = verdict["reasons"]
    if level == "good" and set(warnings) - set(notices):
        return _verdict("check", [*warnings, *reasons])
    return verdict | {"reasons": list(dict.fromkeys([*reasons, *warnings]))}


def with_shortfall(verdict: dict[str, Any], shortfall: str) -> dict[str, Any]:
    """A good verdict's headline tells of failed tolerances. Its level stays: between two people most must fail."""
    if verdict["level"] == "good" and shortfall:
        return verdict | {"headline": f"{shortfall}. No other problem found"}
    return verdict | {"headline": HEADLINES[verdict["level"]]}


def shown_level(verdict: dict[str, Any]) -> str:
    """The level whose colour it gets. A headline that tells of failures is not green."""
    return "check" if verdict["level"] == "good" and verdict["headline"] != HEADLINES["good"] else verdict["level"]


def _verdict(level: str, reasons: list[str]) -> dict[str, Any]:
    return {"level": level, "headline": HEADLINES[level], "reasons": list(dict.fromkeys(reasons))}


def _folds(figures: Figures) -> Findings:
    for prefix, field in (("", "The deformation"), ("inverse_", "The stored inverse")):
        count, inside = (figures.get(f"{prefix}folded_cells{part}", 0) for part in ("", "_in_anatomy"))
        folds = f"{field} folds in {count:,} {'cell' if count == 1 else 'cells'}"
        if inside:
            where = " of the anatomy" if inside == count else f", {inside:,} of them in the anatomy"
            where = "" if figures["statistics_over"] == "grid" else where
            yield "bad", f"{folds}{where}: tissue there is turned inside out."
        elif count:
            yield "check", f"{folds}, but only outside the anatomy."
    if not figures["fold_cluster_count"]:
        yield "good", "Nothing folds."


def _shape(figures: Figures) -> Findings:
    if figures["mirrored"]:
        yield "bad", "The transform mirrors the image. Check that left and right are stored correctly in both images."
    if (stretch := figures["overall_stretch"]) > _PLAUSIBLE_STRETCH:
        yield "check", f"The whole image is stretched or shrunk by a factor of {stretch:.1f}, which is unusually much."
    if (share := figures["jacobian_extreme_share"]) > _EXTREME_SHARE:
        region = figures["statistics_over"]
        yield "check", f"{share:.1%} of the {region} is compressed or expanded more than {EXTREME}-fold."


def _inverse(figures: Figures) -> Findings:
    error = figures.get("inverse_error_mm", 0)
    voxel = figures["voxel_size_mm"]
    if error > _LOOSE_INVERSE * voxel:
        level = "bad" if error > _WRONG_INVERSE * voxel and figures["inverse"] == "stored" else "check"
        yield level, f"A point that is carried there and back misses its start by {error:.2g} mm on average."


def _match(figures: Figures) -> Findings:
    if "overlap" not in figures:
        yield "good", "Only the transform's shape was judged: it takes both images to tell whether it aligns them."
        return
    if (overlap := figures["overlap"]) < _LITTLE_OVERLAP:
        level = "bad" if overlap < _HARDLY_ANY_OVERLAP else "check"
        yield level, f"Only {overlap:.0%} of the fixed anatomy lands inside the moving image."
    if "local_correlation_after" not in figures:
        yield "check", "The images could not be compared: one is blank, or too little of them overlaps."
        return
    # Shared information is the second opinion: it holds for contrasts that correlation cannot relate.
    before, after = (
        np.array([figures.get(f"{measure}_{when}", 0) for measure in ("local_correlation", "shared_information")])
        for when in ("before", "after")
    )
    course = f"their local correlation went from {before[0]:.2f} to {after[0]:.2f}"
    if "local_correlation_before" not in figures:
        course = f"they did not overlap at first, and now their local correlation is {after[0]:.2f}"
    fair = _FAIR_IF_DEFORMED if figures["jacobian_sd_log"] > _DEFORMS else _FAIR_IF_LINEAR
    if (after < _NO_MATCH).all():
        yield "bad", f"The images do not match: {course}. They share almost no information."
    elif (after < (1 - _LOSS) * before).all():
        level = "bad" if (after < (1 - _GREAT_LOSS) * before).all() else "check"
        yield level, f"The images match worse than before: {course}. The transform may point the wrong way."
    elif (after < fair).any() and after[1] < _MUCH_INFORMATION:
        course += f", and their shared information is {after[1]:.2f}"
        yield "check", f"The images still match poorly: {course}. They may differ in anatomy or in contrast."
    elif after[0] >= _CLOSE_CORRELATION:
        yield "good", f"The images match closely: {course}."
    elif (after - before < _GAIN * (1 - before)).all():
        yield "check", f"The images match no better than before: {course}."
    else:
        yield "good", f"The images match better than before: {course}."
