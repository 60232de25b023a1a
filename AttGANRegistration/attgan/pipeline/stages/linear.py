"""Rigid and affine alignment, and the choice of the metric, which can only be made once the images are aligned."""

from __future__ import annotations

from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.linear.optimise import LinearFit
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.guides import guides_allow
from attgan.pipeline.decisions.metric import as_it_can_run, choose_metric, is_measured
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State


def linear_fit(state: State) -> LinearFit:
    return LinearFit(state.pyramid, state.start.linear, state.settings.linear_stage, state.trusted_start)


def _by_mutual_information(state: State) -> bool:
    return state.settings.metric not in ("auto", "ncc")


def _rigid(state: State, tick: Tick) -> list[Decision]:
    state.estimate = linear_fit(state).rigid(_by_mutual_information(state), tick)
    return []


def _affine(state: State, tick: Tick) -> list[Decision]:
    state.estimate = linear_fit(state).affine(state.estimate, _by_mutual_information(state), tick)
    return []


def _metric(state: State, tick: Tick) -> list[Decision]:
    settings = state.settings
    if not is_measured(settings):
        state.metric = settings.usable_metric(settings.metric)
        return []
    linear, decision = choose_metric(linear_fit(state), state.estimate.linear)
    decision = as_it_can_run(decision, settings)
    state.estimate = Estimate(linear)
    state.metric = str(decision.value)
    return [decision]


def _check_guides(state: State, tick: Tick) -> list[Decision]:
    if not (guides := state.constraints.guides):
        return []
    allowed = guides_allow(guides, state.estimate.linear, state.finest.grid)
    if not allowed.value:
        state.estimate = Estimate(guides.rigid_fit())
    return [allowed]


_READS = ("pyramid", "estimate")
RIGID = Stage("rigid", "Rigid alignment", 3, _rigid, _READS, lambda settings: settings.linear_stage != "none")
AFFINE = Stage("affine", "Affine alignment", 6, _affine, _READS, lambda settings: settings.linear_stage == "affine")
METRIC = Stage("metric", "Choosing the metric", 1, _metric, _READS)
CHECK_GUIDES = Stage(
    "guides",
    "Checking the alignment",
    0,
    _check_guides,
    ("estimate",),
    lambda settings: settings.linear_stage != "none",
)
