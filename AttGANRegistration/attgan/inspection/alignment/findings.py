"""What the local search, the linear match and the headers say of a result.

The limits were set on half of the pairs of Testing/benchmarks/verdict.py.
"""

from __future__ import annotations

from collections.abc import Iterator

from attgan.inspection.alignment.likely_error import chance_gain
from attgan.inspection.figures import Finding, Score, SearchFigures, WorstPlace
from attgan.inspection.verdict import BAD, CHECK, GOOD, finding

# Edge agreements, and gains in them.
_CHANCE = 0.04  # under an affine; two people's abdomens in CT and MR reach 0.07
_MIRRORED, _CLEARLY_BETTER = 0.15, 1.25
_TWO_PEOPLE = 0.33  # under an affine
_POOR = 0.25
_WIDESPREAD_GAIN = 0.042
_DEFORMS, _DEFORMS_MUCH = 0.01, 0.2  # SD of log J
# A place is off from 4 mm, which shrinks with anything smaller than a head.
_OFF_MM, _HEAD_MM, _OFF_VOXELS = 4.0, 150, 0.6
_FAR_IN_ONE_FRAME = 0.1  # of the anatomy's width
_MUCH_UNTOLD = 0.25


def alignment_findings(figures: Score) -> Iterator[Finding]:
    if figures.get("same_patient_id") is False and figures["one_patient"]:
        yield finding(CHECK, "These seem to be two scans of one patient, but their DICOM patient IDs differ.")
    if "search_gain" not in figures:
        return
    yield from _of_the_inputs(figures)
    yield from _of_the_search(figures)
    if (untold := figures["untold_share"]) > _MUCH_UNTOLD:
        yield finding(GOOD, f"In {untold:.0%} of the anatomy, the images share too little detail to tell the error.")


def is_off(place: WorstPlace, figures: SearchFigures) -> bool:
    limit = max(_OFF_MM * min(figures["anatomy_width_mm"] / _HEAD_MM, 1), _OFF_VOXELS * figures["search_voxel_mm"])
    return place["likely_error_mm"] > limit and place["gain"] > chance_gain(figures["edge_agreement_searched"])


def plainly_match(figures: Score) -> bool:
    """Whether what both images show agrees, even without a deformation, better than two people do."""
    return figures.get("edge_agreement_linear", 0) > _TWO_PEOPLE


def _shapes_differ(figures: Score) -> bool:
    """Few edges agree under an affine, and not merely because the contrasts share few: a deformation does better."""
    deforms = figures["jacobian_sd_log"] > _DEFORMS or figures["search_gain"] > _WIDESPREAD_GAIN
    gains = figures["edge_agreement_searched"] > _CLEARLY_BETTER * figures["edge_agreement_linear"]
    return deforms and gains and not plainly_match(figures)


def _of_the_inputs(figures: Score) -> Iterator[Finding]:
    linear, searched = figures["edge_agreement_linear"], figures["edge_agreement_searched"]
    if figures["edge_agreement_mirrored"] > max(_MIRRORED, _CLEARLY_BETTER * linear):
        yield finding(
            BAD,
            "The images match far better with one of them mirrored. "
            "Check that left and right are stored correctly in both images.",
        )
    elif min(linear, figures["edge_agreement"]) < _CHANCE:
        when = "Without a deformation, the" if figures["edge_agreement"] >= _CHANCE else "The"
        yield finding(
            BAD if figures["jacobian_sd_log"] > _DEFORMS_MUCH or searched < _POOR else CHECK,
            f"{when} images agree no better than by chance, so they do not match: "
            "they show different things, or the transform is far off.",
        )
    elif figures["registered_as_one_patient"] and _shapes_differ(figures):
        yield finding(
            CHECK,
            "The scans were registered as one patient's, but their shapes differ as two people's do. "
            "If they are of two people, the volume change is no change over time.",
        )
    elif searched < _POOR and figures["jacobian_sd_log"] > _DEFORMS_MUCH:
        yield finding(CHECK, "The transform deforms much, and yet few edges of the images agree.")
    moved = figures.get("moved_within_frame_mm", 0)
    if moved > _FAR_IN_ONE_FRAME * figures["anatomy_width_mm"]:
        yield finding(
            CHECK,
            "The scans share a DICOM frame of reference, so they should have lain nearly aligned, "
            f"but the transform moves the anatomy by {moved:.0f} mm on average.",
        )


def _of_the_search(figures: Score) -> Iterator[Finding]:
    places = [place for place in figures["worst_places"] if is_off(place, figures)]
    is_widespread = figures["search_gain"] > _WIDESPREAD_GAIN
    if places:
        worst = places[0]
        where = "at RAS ({:.0f}, {:.0f}, {:.0f})".format(*worst["ras"])
        which = "One place is probably off by" if len(places) == 1 else "Several places are probably off, the worst by"
        yield finding(CHECK, f"{which} {worst['likely_error_mm']:.3g} mm, {where}.")
    if is_widespread:
        yield finding(CHECK, "Much of the anatomy could match better: a local search still makes more edges agree.")
    if not places and not is_widespread:
        yield finding(GOOD, "A fresh local search found no place that is clearly off.")
