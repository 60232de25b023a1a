"""The rules that judge a transform's figures: an inspection's verdict, and the warnings of a registration.

They need no labels, and never say that a result is correct. Their limits were set on a few real pairs, and are not
validated.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from attgan.inspection.figures import Score, Verdict
from attgan.inspection.metrics import EXTREME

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
_POOR_IF_LINEAR, _POOR_IF_DEFORMED = 0.075, 0.25  # local correlation
_POOR_IN_A_CINE = 0.8  # correlation, since its frames share one contrast
_DEFORMS = 0.01  # SD of log J
_GAIN = 0.05  # of what was left to gain
_LOSS, _GREAT_LOSS = 0.03, 0.3  # of what there was
_PLAIN_LOSS = 0.1  # of local correlation
_FORWARD = "The deformation"
_INSIDE_OUT = "tissue there is turned inside out."


class Finding(NamedTuple):
    level: str
    sentence: str
    faint: bool = False  # sound results show it too, so it is a reason in a verdict and no warning


Findings = Iterator[Finding]


def judge(figures: Score) -> Verdict:
    """The worst finding sets the level, and the reasons come worst first."""
    findings = _findings(figures, _LOOSE_INVERSE * figures["voxel_size_mm"])
    return _verdict(findings[0].level, [finding.sentence for finding in findings])


def pair_warnings(figures: Score, inverse_limit: float) -> list[str]:
    """`inverse_limit` is the mean error in mm that a registration promises to keep."""
    findings = _findings(figures, inverse_limit)
    return [finding.sentence for finding in findings if finding.level != "good" and not finding.faint]


def cine_warnings(correlation: float, folded_cells: int, inverse_error: float, inverse_limit: float) -> list[str]:
    """From the worst frame's figures, and the folds of all."""
    found = []
    if correlation < _POOR_IN_A_CINE:
        found.append(
            "A frame still matches the reference poorly. Its contrast or its anatomy may differ: look at the result."
        )
    if folded_cells:
        found.append(f"{_folding(_FORWARD, folded_cells)}: {_INSIDE_OUT}")
    if inverse_error > inverse_limit:
        found.append(_missing_its_start(inverse_error))
    return found


def motion_warnings(error_in_motion: float, inverse_limit: float) -> list[str]:
    """For a field within slices, whose still surroundings hide a miss in the mean."""
    if error_in_motion <= inverse_limit:
        return []
    return [f"Where things move, the inverse is off by {error_in_motion:.2g} mm on average."]


def initial_warnings(initial: float, after: float) -> list[str]:
    """From the local correlation under the user's initial transform, and under the result."""
    if after >= initial - _PLAIN_LOSS:
        return []
    course = f"their local correlation went from {initial:.2f} to {after:.2f}"
    return [f"The images match worse than under the initial transform: {course}."]


def label_warnings(any_arrived: bool, share_none: bool) -> list[str]:
    found = []
    if not any_arrived:
        found.append("The moving labels lie outside the fixed image, or are empty.")
    if share_none:
        found.append("The two label maps share no label, so there is no Dice.")
    return found


def with_warnings(verdict: Verdict, warnings: Sequence[str], notices: Sequence[str] = ()) -> Verdict:
    """With the registration's own warnings among the reasons. Any that is not a mere notice rules out "good"."""
    level = verdict["level"]
    reasons = verdict["reasons"]
    if level == "good" and set(warnings) - set(notices):
        return _verdict("check", [*warnings, *reasons])
    return verdict | {"reasons": list(dict.fromkeys([*reasons, *warnings]))}


def with_shortfall(verdict: Verdict, shortfall: str) -> Verdict:
    """A good verdict's headline tells of failed tolerances. Its level stays: between two people most must fail."""
    if verdict["level"] == "good" and shortfall:
        return verdict | {"headline": f"{shortfall}. No other problem found"}
    return verdict | {"headline": HEADLINES[verdict["level"]]}


def shown_level(verdict: Verdict) -> str:
    """The level whose colour it gets. A headline that tells of failures is not green."""
    return "check" if verdict["level"] == "good" and verdict["headline"] != HEADLINES["good"] else verdict["level"]


def _verdict(level: str, reasons: list[str]) -> Verdict:
    return {"level": level, "headline": HEADLINES[level], "reasons": list(dict.fromkeys(reasons))}


def _findings(figures: Score, inverse_limit: float) -> list[Finding]:
    findings = [*_folds(figures), *_shape(figures), *_match(figures), *_inverse(figures, inverse_limit)]
    return sorted(findings, key=lambda finding: list(HEADLINES).index(finding.level))


def _folds(figures: Score) -> Findings:
    forward = _FORWARD, figures["folded_cells"], figures["folded_cells_in_anatomy"]
    inverse = (
        "The stored inverse",
        figures.get("inverse_folded_cells", 0),
        figures.get("inverse_folded_cells_in_anatomy", 0),
    )
    for field, count, inside in (forward, inverse):
        if inside:
            where = " of the anatomy" if inside == count else f", {inside:,} of them in the anatomy"
            where = "" if figures["statistics_over"] == "grid" else where
            yield Finding("bad", f"{_folding(field, count)}{where}: {_INSIDE_OUT}")
        elif count:
            yield Finding("check", f"{_folding(field, count)}, but only outside the anatomy.")
    if not figures["fold_cluster_count"]:
        yield Finding("good", "Nothing folds.")


def _folding(field: str, count: int) -> str:
    return f"{field} folds in {count:,} {'cell' if count == 1 else 'cells'}"


def _shape(figures: Score) -> Findings:
    if figures["mirrored"]:
        yield Finding(
            "bad", "The transform mirrors the image. Check that left and right are stored correctly in both images."
        )
    if (stretch := figures["overall_stretch"]) > _PLAUSIBLE_STRETCH:
        yield Finding(
            "check", f"The whole image is stretched or shrunk by a factor of {stretch:.1f}, which is unusually much."
        )
    if (share := figures["jacobian_extreme_share"]) > _EXTREME_SHARE:
        region = figures["statistics_over"]
        yield Finding(
            "check", f"{share:.1%} of the {region} is compressed or expanded more than {EXTREME}-fold.", faint=True
        )


def _inverse(figures: Score, limit: float) -> Findings:
    error = figures.get("inverse_error_mm", 0)
    if error > limit:
        is_wrong = error > _WRONG_INVERSE * figures["voxel_size_mm"] and figures["inverse"] == "stored"
        yield Finding("bad" if is_wrong else "check", _missing_its_start(error))


def _missing_its_start(error: float) -> str:
    return f"A point that is carried there and back misses its start by {error:.2g} mm on average."


def _match(figures: Score) -> Findings:
    if "overlap" not in figures:
        yield Finding(
            "good", "Only the transform's shape was judged: it takes both images to tell whether it aligns them."
        )
        return
    if (overlap := figures["overlap"]) < _LITTLE_OVERLAP:
        level = "bad" if overlap < _HARDLY_ANY_OVERLAP else "check"
        yield Finding(level, f"Only {overlap:.0%} of the fixed anatomy lands inside the moving image.")
    if "local_correlation_after" not in figures:
        yield Finding("check", "The images could not be compared: one is blank, or too little of them overlaps.")
        return
    # Shared information is the second opinion: it holds for contrasts that correlation cannot relate.
    before, after = (
        np.array([figures.get(f"{measure}_{when}", 0) for measure in ("local_correlation", "shared_information")])
        for when in ("before", "after")
    )
    course = f"their local correlation went from {before[0]:.2f} to {after[0]:.2f}"
    if "local_correlation_before" not in figures:
        course = f"they did not overlap at first, and now their local correlation is {after[0]:.2f}"
    deforms = figures["jacobian_sd_log"] > _DEFORMS
    fair = _FAIR_IF_DEFORMED if deforms else _FAIR_IF_LINEAR
    is_poor = bool((after < fair).all() or after[0] < (_POOR_IF_DEFORMED if deforms else _POOR_IF_LINEAR))
    if (after < _NO_MATCH).all():
        yield Finding(
            "bad", f"The images still match poorly: {course}. They share almost nothing, and so do not match."
        )
    elif (after < (1 - _LOSS) * before).all():
        level = "bad" if (after < (1 - _GREAT_LOSS) * before).all() else "check"
        faint = level == "check" and not is_poor and after[0] > before[0] - _PLAIN_LOSS
        sentence = f"The images match worse than before: {course}. The transform may point the wrong way."
        yield Finding(level, sentence, faint)
    elif (after < fair).any() and after[1] < _MUCH_INFORMATION:
        course += f", and their shared information is {after[1]:.2f}"
        sentence = f"The images still match poorly: {course}. They may differ in anatomy or in contrast."
        yield Finding("check", sentence, faint=not is_poor)
    elif after[0] >= _CLOSE_CORRELATION:
        yield Finding("good", f"The images match closely: {course}.")
    elif (after - before < _GAIN * (1 - before)).all():
        yield Finding("check", f"The images match no better than before: {course}.", faint=True)
    else:
        yield Finding("good", f"The images match better than before: {course}.")
