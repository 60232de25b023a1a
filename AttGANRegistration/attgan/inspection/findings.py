"""The rules that judge a transform's figures, for a registration and an inspection alike.

They need no labels, and never say that a result is correct.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from statistics import fmean

import numpy as np

from attgan.inspection.alignment.findings import alignment_findings, plainly_match
from attgan.inspection.figures import Finding, Score
from attgan.inspection.metrics import EXTREME
from attgan.inspection.verdict import BAD, CHECK, GOOD, finding

_EXTREME_SHARE = 0.001
_PLAUSIBLE_STRETCH = 1.5
_LITTLE_OVERLAP, _HARDLY_ANY_OVERLAP = 0.5, 0.05
_LOOSE_INVERSE, _WRONG_INVERSE = 0.5, 3  # voxels
_POOR_IN_A_CINE = 0.8  # correlation, since its frames share one contrast
_LOSS, _GREAT_LOSS = 0.03, 0.3  # of what there was
_PLAIN_LOSS = 0.1  # of local correlation
_LABELS_APART = 0.2  # Dice
_FORWARD = "The deformation"
_INSIDE_OUT = "tissue there is turned inside out."

Findings = Iterator[Finding]


def findings_of(figures: Score, inverse_limit: float = 0) -> list[Finding]:
    """`inverse_limit` is the mean error in mm that a registration promises to keep. The default is half a voxel."""
    return [
        *_folds(figures),
        *_shape(figures),
        *_match(figures),
        *alignment_findings(figures),
        *_landmarks(figures),
        *_inverse(figures, inverse_limit or _LOOSE_INVERSE * figures["voxel_size_mm"]),
    ]


def dice_findings(scores: Sequence[float]) -> list[Finding]:
    """Of the structures that both images have."""
    if not scores or fmean(scores) >= _LABELS_APART:
        return []
    sentence = f"The labels hardly overlap: the mean Dice of the structures that both have is {fmean(scores):.2f}."
    return [finding(CHECK, sentence)]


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
            yield finding(BAD, f"{_folding(field, count)}{where}: {_INSIDE_OUT}")
        elif count:
            yield finding(CHECK, f"{_folding(field, count)}, but only outside the anatomy.")
    if not figures["fold_cluster_count"]:
        yield finding(GOOD, "Nothing folds.")


def _folding(field: str, count: int) -> str:
    return f"{field} folds in {count:,} {'cell' if count == 1 else 'cells'}"


def _shape(figures: Score) -> Findings:
    if figures["mirrored"]:
        yield finding(
            BAD, "The transform mirrors the image. Check that left and right are stored correctly in both images."
        )
    if (stretch := figures["overall_stretch"]) > _PLAUSIBLE_STRETCH:
        yield finding(
            CHECK, f"The whole image is stretched or shrunk by a factor of {stretch:.1f}, which is unusually much."
        )
    if (share := figures["jacobian_extreme_share"]) > _EXTREME_SHARE:
        region = figures["statistics_over"]
        yield finding(CHECK, f"{share:.1%} of the {region} is compressed or expanded more than {EXTREME}-fold.")


def _inverse(figures: Score, limit: float) -> Findings:
    error = figures.get("inverse_error_mm", 0)
    if error > limit:
        is_wrong = error > _WRONG_INVERSE * figures["voxel_size_mm"] and figures["inverse"] == "stored"
        yield finding(BAD if is_wrong else CHECK, _missing_its_start(error))


def _missing_its_start(error: float) -> str:
    return f"A point that is carried there and back misses its start by {error:.2g} mm on average."


def _match(figures: Score) -> Findings:
    if "overlap" not in figures:
        yield finding(GOOD, "The match of the images was not judged: that takes both of them.")
        return
    if (overlap := figures["overlap"]) < _LITTLE_OVERLAP:
        level = BAD if overlap < _HARDLY_ANY_OVERLAP else GOOD if plainly_match(figures) else CHECK
        yield finding(level, f"Only {overlap:.0%} of the fixed anatomy lands inside the moving image.")
    if "local_correlation_after" not in figures or "search_gain" not in figures:
        yield finding(CHECK, "The images could not be compared: one is blank, or too little of them overlaps.")
        return
    if "local_correlation_before" not in figures:
        return
    # Shared information is the second opinion: it holds for contrasts that correlation cannot relate.
    before = np.array([figures["local_correlation_before"], figures["shared_information_before"]])
    after = np.array([figures["local_correlation_after"], figures["shared_information_after"]])
    is_far_worse = (after < (1 - _GREAT_LOSS) * before).all()
    if is_far_worse or ((after < (1 - _LOSS) * before).all() and after[0] < before[0] - _PLAIN_LOSS):
        course = f"their local correlation went from {before[0]:.2f} to {after[0]:.2f}"
        sentence = f"The images match worse than before: {course}. The transform may point the wrong way."
        yield finding(BAD if is_far_worse else CHECK, sentence)


def _landmarks(figures: Score) -> Findings:
    before, after = figures.get("landmark_error_before_mm", 0), figures.get("landmark_error_mm", 0)
    if after > before + figures["voxel_size_mm"]:
        yield finding(CHECK, f"The landmarks lie farther apart than before: {after:.3g} mm, from {before:.3g} mm.")
