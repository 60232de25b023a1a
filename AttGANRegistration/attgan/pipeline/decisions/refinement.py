"""What is decided around the refinement: its stiffness, the search, translating a contrast, and keeping the field."""

from __future__ import annotations

from attgan.methods.estimate import Estimate
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.refine.blending import better_of
from attgan.methods.refine.trial import Trial
from attgan.pipeline.decisions.decision import Decision

# A supple field can bend two images until a curve seems to relate them: T1 and FLAIR gain 4%, proton density 14%.
_TRANSLATION_GAIN, _AGAINST_THE_TRIAL = 1.07, 1.3
_CLEAR_GAIN = 0.03  # of the edges' disagreement; more freedom gains up to about this much by chance
_TIE = 0.002  # of edge agreement; faint noise moves it by about half of this
_ALIASING = 0.01  # of edge agreement; and this much by following the steps between thick slices


def falls_short(trial: Trial, name: str) -> bool:
    """Whether the trial's best clearly beats the estimate of this name."""
    reached = trial.agreements[name]
    return trial.best - reached > max(_CLEAR_GAIN * (1 - reached), _ALIASING * trial.sees_between_slices)


def supported_freedom(trial: Trial) -> str:
    return next(name for name in trial.agreements if not falls_short(trial, name))


def choose_stiffness(trial: Trial) -> Decision:
    return Decision(
        "deformation",
        supported_freedom(trial),
        {f"edge_agreement_{name}": reached for name, reached in trial.agreements.items()},
        "Coarse trials, from rigid to supple, are judged by finer edges than they saw. The first is taken that no "
        f"other beats by {_CLEAR_GAIN:.0%} of its disagreement, and on thick slices by {_ALIASING} in all.",
    )


def search_for_large_motion(*, asked: bool, perceived: bool, freedom: str) -> Decision:
    rule = "Large motion is searched for if the deformation is supple, unless the perceptual network's features help."
    evidence: dict[str, bool | str] = {"asked": asked, "perceptual_features": perceived, "deformation": freedom}
    return Decision("search_for_large_motion", asked and not perceived and freedom == "supple", evidence, rule)


def keep_searched(search: Decision, searched: float, so_far: float, *, generated: bool = False) -> Decision:
    """From the edges' agreement under the search's field, and under its rival, after a few steps from each.

    The search wins a tie. Its rival has had far more steps, and so makes as much of an organ in the wrong place.
    But a `generated` rival has passed its own check, and is truer than a blocky field whose edges agree as well.
    """
    is_better = searched > so_far + (_TIE if generated else -_TIE)
    return search.with_evidence(edge_agreement=searched, without_it=so_far, found_a_better_match=is_better)


def use_translation(as_they_are: float, translated: float, *, harms: bool) -> Decision:
    """From the local correlation of the images as they are, and with one translated into the other's contrast."""
    return Decision(
        "contrast_translation",
        translated > (_AGAINST_THE_TRIAL if harms else _TRANSLATION_GAIN) * as_they_are,
        {"match_as_they_are": as_they_are, "match_translated": translated, "supple_field_did_harm": harms},
        f"One image is matched in the other's contrast if that raises their match by {_TRANSLATION_GAIN - 1:.0%}, "
        f"or by {_AGAINST_THE_TRIAL - 1:.0%} where a supple field did harm in the trial.",
    )


def keep_field(refined: Estimate, judge: EdgeAgreement, *, supported: bool, guided: bool) -> tuple[Estimate, Decision]:
    """`supported` says that the trial, if there was one, bore out a deformation."""
    rule = (
        "A field is kept if it is guided, or if the trial bore one out and the edges agree better with it. "
        "If not, only regions that clearly gain are."
    )
    if guided:
        return refined, Decision("refined_field", "kept", {"guided": True}, rule)
    linear = Estimate(refined.linear)
    gain = judge.within_overlap(refined) - judge.within_overlap(linear)
    evidence = {"gain_in_edge_agreement": gain, "borne_out_by_trial": supported}
    if supported and gain > 0:
        return refined, Decision("refined_field", "kept", evidence, rule)
    # What the linear part aligns already can only get worse, but a part may still have moved.
    assert refined.grid is not None
    in_part = better_of(linear, refined, judge, refined.grid)
    return in_part or linear, Decision("refined_field", "kept in part" if in_part else "dropped", evidence, rule)
