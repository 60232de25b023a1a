"""What is decided around the refinement: the search for large motion, translating a contrast, and keeping the field."""

from __future__ import annotations

from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Level
from attgan.methods.refine.blending import better_of
from attgan.pipeline.decisions.decision import Decision

_TRANSLATION_GAIN = 1.05  # a T1 and a proton-density head gain nothing, and would lose by it


def search_for_large_motion(*, asked: bool, perceived: bool) -> Decision:
    rule = "Large motion is searched for, unless the settings say not to or the perceptual network's features help."
    evidence = {"asked": asked, "perceptual_features": perceived}
    return Decision("search_for_large_motion", asked and not perceived, evidence, rule)


def use_translation(number: int, as_they_are: float, translated: float) -> Decision:
    """From the local correlation of the images as they are, and with one translated into the other's contrast."""
    return Decision(
        f"contrast_translation_{number}",
        translated > _TRANSLATION_GAIN * as_they_are,
        {"match_as_they_are": as_they_are, "match_translated": translated},
        f"One image is matched in the other's contrast if that raises their match by {_TRANSLATION_GAIN - 1:.0%}.",
    )


def keep_field(refined: Estimate, level: Level, metric: str, *, guided: bool = False) -> tuple[Estimate, Decision]:
    rule = "A field is kept if it beats the linear part, or is guided. If not, only regions that clearly gain are."
    if guided:
        return refined, Decision("refined_field", "kept", {"guided": True}, rule)
    gain = level.gain_over_linear(refined, metric)
    evidence = {"gain_in_local_ncc": gain, "on_voxels_of_mm": level.grid.spacing[0]}
    if gain > 0:
        return refined, Decision("refined_field", "kept", evidence, rule)
    # What the linear part aligns already can only get worse, but a part may still have moved.
    linear = Estimate(refined.linear)
    in_part = better_of(linear, refined, level, metric)
    return in_part or linear, Decision("refined_field", "kept in part" if in_part else "dropped", evidence, rule)
