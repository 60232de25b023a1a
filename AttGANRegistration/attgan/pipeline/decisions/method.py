"""What the method `auto` picks: FCNet for a heartbeat, the symmetric method for one patient, and else the GAN."""

from __future__ import annotations

from dataclasses import replace

from attgan.job import Inputs
from attgan.methods.refine.trial import Trial
from attgan.pipeline.decisions.ct import both_are_ct
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.heartbeat import is_heartbeat
from attgan.pipeline.decisions.refinement import supported_freedom
from attgan.settings import Settings

_OF_THE_GAN = ("refine", "recipe", "model", "attention", "perceptual")
_OF_THE_REFINEMENT = ("gradient_sigma", "field_sigma", "volume_stiffness")
ONE_PATIENT = 0.7  # edge agreement under a stiff field; the necks of two people reach 0.65
_NEARLY_RIGID, _NEARLY_STIFF = 0.9, 0.85  # of the best agreement
_SAME_SIZE = 0.75  # the same, where an affine is all that the images bear out
_MISSED = 0.03  # of edge agreement; a free field gains a third of this on noise, or on a tighter mask
_RULE = (
    "FCNet for a heartbeat. The symmetric method for one patient: the scans share a frame of reference, or a rigid "
    f"move is about all that they bear out, or they are CTs whose edges agree by {ONE_PATIENT} under a stiff field. "
    "The attentional GAN for the rest."
)
_NOTICES = {
    "fcnet": "The images share thick slices and differ in one place, as two frames of a heartbeat do, so FCNet "
    "registered them within those slices. For motion through them, choose the method refine.",
    "symmetric": "The images look like two scans of one patient, so the symmetric method registered them. "
    "For a freer deformation, choose the method attgan.",
}


def before_aligning(inputs: Inputs, settings: Settings) -> tuple[Settings, list[Decision]]:
    """The method stays `auto` if only a trial can tell."""
    if settings.method != "auto":
        return settings, []
    usual = Settings(settings.preset)
    named = [name for name in (*_OF_THE_GAN, *_OF_THE_REFINEMENT) if getattr(settings, name) != getattr(usual, name)]
    if not settings.refines:
        return replace(settings, method="attgan"), [_picked("attgan", "without a refinement, no trial can tell")]
    if named or "mind" in settings.metric or inputs.fixed_guides:
        reason = f"the setting {named[0]}" if named else "guides" if inputs.fixed_guides else "the metric"
        return replace(settings, method="attgan"), [_picked("attgan", f"it serves {reason}")]
    if settings.preset != "general" or settings.metric == "mi" or inputs.initial:
        return settings, []
    heartbeat = is_heartbeat(inputs)
    if not heartbeat.value:
        return settings, [heartbeat]
    linear = "none" if settings.linear == usual.linear else settings.linear
    return replace(settings, method="fcnet", linear=linear), [heartbeat, _picked("fcnet", "a heartbeat")]


def after_the_trial(inputs: Inputs, trial: Trial) -> Decision:
    rigid, stiff = trial.agreements["rigid"], trial.agreements["stiff"]
    frame = inputs.fixed.frame_of_reference
    if frame and frame == inputs.moving.frame_of_reference:
        picked = _picked("symmetric", "one frame of reference")
    elif rigid >= _NEARLY_RIGID * trial.best or (
        supported_freedom(trial) in ("rigid", "affine") and rigid >= _SAME_SIZE * trial.best
    ):
        picked = _picked("symmetric", "a rigid move is about all that the images bear out")
    elif stiff > max(ONE_PATIENT, _NEARLY_STIFF * trial.best) and both_are_ct(inputs):
        picked = _picked("symmetric", "two CTs that a stiff field matches")
    else:
        picked = _picked("attgan", "the shapes differ")
    return picked.with_evidence(edge_agreement_rigid=rigid, edge_agreement_stiff=stiff, best_agreement=trial.best)


def after_the_symmetric_method(picked: Decision, trial: Trial, reached: float) -> Decision:
    """It follows no large motion. A trial that did better has shown some, if it matched well or did far better."""
    if trial.best - reached > _MISSED and (trial.best > ONE_PATIENT or reached < _NEARLY_STIFF * trial.best):
        evidence = {**picked.evidence, "why": "one patient, but more motion than the symmetric method followed"}
        picked = Decision("method", "attgan", evidence, _RULE)
    return picked.with_evidence(edge_agreement_symmetric=reached)


def _picked(method: str, why: str) -> Decision:
    return Decision("method", method, {"why": why}, _RULE, _NOTICES.get(method, ""))
