"""The stages of the symmetric method, for two scans of one patient. Swapping the scans gives the inverse."""

from __future__ import annotations

import numpy as np

from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.grids import useful_spacing, working_grid
from attgan.methods.linear.align import LinearFit
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.trial import judge_of
from attgan.methods.symmetric.optimise import Halfway, HalfwayResult
from attgan.pipeline.decisions.alignment import align
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import keep_field
from attgan.pipeline.decisions.resolution import halfway_resolution
from attgan.pipeline.decisions.same_patient import (
    both_stripped,
    distrust_outlines,
    join_both_ways,
    metric_for_one_patient,
    stiff_across_contrasts,
)
from attgan.pipeline.stage import Stage
from attgan.pipeline.stages.linear import linear_fit
from attgan.pipeline.stages.prepare import preparing, scaled_images
from attgan.pipeline.state import State

_ROOM_FOR_SHADING = 2  # under a bias field, clipping would take other tissue from one scan than from the other
_TRIAL_VOXELS = 300_000


def _prepare(state: State, tick: Tick) -> list[Decision]:
    most_voxels = state.budget.working_voxels
    spacing = state.settings.finest_spacing or useful_spacing(state.scaled[1], state.scaled[0].grid)
    grid = working_grid(state.scaled[1], spacing, most_voxels=most_voxels)
    state.swapped = Pyramid.from_volumes(state.scaled[1], state.scaled[0], grid, state.kernels, most_voxels)
    del state.scaled  # before the next are made
    fixed, moving = scaled_images(state.amended, _ROOM_FOR_SHADING)
    stripped = both_stripped(fixed, moving, state.amended.fixed)
    state.both_stripped = bool(stripped.value)
    state.scaled = fixed, state.bend.apply_to(moving) if state.bend else moving
    return [stripped]


def _align_both_ways(state: State, tick: Tick) -> list[Decision]:
    settings = state.settings
    state.judge = judge_of(state.pyramid)
    forward = linear_fit(state)
    backward = LinearFit(state.swapped, np.linalg.inv(forward.start), forward.metrics, forward.trusted)
    there, decisions = align(forward, settings.linear_stage, lambda share: tick(share / 2))
    back, _ = align(backward, settings.linear_stage, lambda share: tick((1 + share) / 2))
    if settings.linear_stage != "none":
        linear, joined = join_both_ways(there, np.linalg.inv(back), state.pyramid, state.swapped)
        state.estimate = Estimate(linear)
        decisions.append(joined)
    return decisions


def _match_halfway(state: State, tick: Tick) -> list[Decision]:
    decisions = []
    state.metric = "ncc" if state.settings.metric == "ncc" else "mi"
    if state.settings.metric == "auto":
        trial, _ = _register(state, lambda _: tick(0), _TRIAL_VOXELS, alike=True)
        decisions.append(metric_for_one_patient(trial.agreement))
        state.metric = str(decisions[-1].value)
        del trial
    result, of_outlines = _register(state, tick, state.budget.working_voxels, alike=state.metric == "ncc")
    state.estimate = result.estimate
    state.working_grid = result.estimate.grid or state.working_grid
    decisions += [halfway_resolution(state.budget, state.working_grid), stiff_across_contrasts(state.metric)]
    if state.metric != "ncc":
        guided = state.settings.guiding and state.constraints.guides is not None
        state.estimate, kept = keep_field(state.estimate, state.judge, supported=True, guided=guided)
        decisions.append(kept)
    return decisions + of_outlines


def _register(state: State, tick: Tick, most_voxels: int, *, alike: bool) -> tuple[HalfwayResult, list[Decision]]:
    halfway = Halfway(
        state.scaled,
        state.estimate.linear,
        state.kernels,
        state.settings,
        state.constraints,
        most_voxels=most_voxels,
        stripped=state.both_stripped,
    )
    decisions = []
    if state.both_stripped:
        decisions.append(distrust_outlines(halfway.agreement_inside()))
        if not decisions[-1].value:
            halfway.trust_outlines()
    return halfway.register(tick, alike=alike), decisions


PREPARE = preparing(_prepare, 2, "amended", "scaled")
BOTH_WAYS = Stage("both ways", "Aligning in both directions", 12, _align_both_ways, ("pyramid", "swapped"))
HALFWAY = Stage("symmetric", "Matching half way between the scans", 70, _match_halfway, ("scaled", "estimate", "judge"))
