"""Rigid and affine alignment, and what can only be measured once the images are aligned."""

from __future__ import annotations

from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.align import LinearFit
from attgan.methods.metrics.contrast import Relation
from attgan.pipeline.decisions.alignment import find_pose, finish_alignment, linear_metrics
from attgan.pipeline.decisions.contrast import contrasts_differ
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.guides import guides_allow
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State
from attgan.settings import LINEAR_METHODS, Settings


def linear_fit(state: State) -> LinearFit:
    return LinearFit(state.pyramid, state.start.linear, linear_metrics(state.settings), state.trusted_start)


def _rigid(state: State, tick: Tick) -> list[Decision]:
    state.pose, decisions = find_pose(linear_fit(state), tick)
    return decisions + (_finish(state, tick) if state.settings.linear_stage == "rigid" else [])


def _finish(state: State, tick: Tick) -> list[Decision]:
    found, decision = finish_alignment(linear_fit(state), state.pose, state.settings.linear_stage)
    state.estimate = Estimate(found.linear)
    if state.settings.method in LINEAR_METHODS:
        state.metric = found.metric
    return [decision]


def _compare_contrasts(state: State, tick: Tick) -> list[Decision]:
    estimate = state.trial.estimates[state.freedom] if state.settings.refines else state.estimate
    decision = contrasts_differ(Relation.of(state.pyramid.levels[-1], estimate), state.settings)
    state.contrasts_differ = bool(decision.value)
    return [decision]


def _compares_contrasts(settings: Settings) -> bool:
    """Not for FCNet by itself, which is for frames of one series."""
    return settings.metric != "ncc" and (settings.linear_stage != "none" or settings.method != "fcnet")


def _check_guides(state: State, tick: Tick) -> list[Decision]:
    if not (guides := state.constraints.guides):
        return []
    allowed = guides_allow(guides, state.estimate.linear, state.finest.grid)
    if not allowed.value:
        state.estimate = Estimate(guides.rigid_fit())
    return [allowed]


_READS = ("pyramid", "estimate")
RIGID = Stage("rigid", "Rigid alignment", 5, _rigid, _READS, lambda settings: settings.linear_stage != "none")
AFFINE = Stage("affine", "Affine alignment", 4, _finish, _READS, lambda settings: settings.linear_stage == "affine")
CONTRASTS = Stage(
    "contrasts", "Comparing the contrasts", 1, _compare_contrasts, (*_READS, "trial"), _compares_contrasts
)
CHECK_GUIDES = Stage(
    "guides",
    "Checking the alignment",
    0,
    _check_guides,
    ("estimate",),
    lambda settings: settings.linear_stage != "none",
)
