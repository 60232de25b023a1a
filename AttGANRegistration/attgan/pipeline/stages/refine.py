"""The refinement, with the trial before it and what is decided during and after it."""

from __future__ import annotations

import math

from attgan.job import Tick, no_tick
from attgan.methods.grids import voxel_size
from attgan.methods.metrics.contrast import translated
from attgan.methods.metrics.forces import ANY_CONTRAST
from attgan.methods.pyramid import Pyramid
from attgan.methods.refine.blending import better_of
from attgan.methods.refine.descent import Refinement
from attgan.methods.refine.search import levels_after_the_search, search_shifts
from attgan.methods.refine.trial import SMOOTHER, Trial, judge_of
from attgan.pipeline.decisions.contrast import choose_metric
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import (
    choose_stiffness,
    falls_short,
    keep_field,
    keep_searched,
    search_for_large_motion,
    supported_freedom,
    use_translation,
)
from attgan.pipeline.decisions.resolution import resolution_across_contrasts
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State
from attgan.settings import Settings

_BRIEF = 1 / 3  # effort
_MOST_DESCRIBED = 2_000_000  # voxels; on a finer level of one contrast, correlation will do


def _try_fields(state: State, tick: Tick) -> list[Decision]:
    state.judge = judge_of(state.pyramid)
    between_slices = thickest_slices(state) > 1.5 * float(state.judge.level.grid.spacing[0])
    trial = state.trial = Trial(state.judge, state.settings.effort, between_slices)
    trial.run(state.pyramid, state.estimate.linear, tick)
    if state.settings.search and supported_freedom(trial) != "supple":
        trial.search(state.pyramid)
    decision = choose_stiffness(trial)
    state.freedom = str(decision.value)
    state.supple_harms = falls_short(trial, "supple")
    return [decision]


def _refine(state: State, tick: Tick) -> list[Decision]:
    settings = state.settings
    generated = state.polished_from < math.inf
    # A brain's polish is supple. The trial's word against that stands, unless two contrasts may have misled it.
    if state.freedom == "stiff" and not (generated and state.contrasts_differ):
        state.brains = None
    if settings.metric not in ("auto", "ncc"):  # the perceptual maps pull only beside correlation
        state.brains = None
    decisions = [choose_metric(settings, perceived=state.brains is not None, differ=state.contrasts_differ)]
    state.metric = str(decisions[0].value)
    most_described = math.inf
    if settings.metric == "auto" and not state.contrasts_differ:
        most_described = min(_MOST_DESCRIBED, state.budget.voxels_across_contrasts)
    else:
        decisions += _fit_descriptors_in_memory(state)
    translates = state.metric == "mi+mind"
    guided = settings.guiding and state.constraints.guides is not None
    # Guides know of motion that the images do not show, and the perceptual network of finer detail than the trial.
    smoother = 0 if guided or state.brains else SMOOTHER.get(state.freedom, SMOOTHER["stiff"])
    # That metric is firm by itself.
    first_smoother = max(smoother - SMOOTHER["firm"], 0) if translates else smoother
    refinement = Refinement(
        settings,
        tick,
        state.metric,
        state.constraints,
        state.brains,
        most_described=most_described,
        slice_thickness=thickest_slices(state),
        polish=generated and not translates,
    )
    search = search_for_large_motion(asked=settings.search, perceived=state.brains is not None, freedom=state.freedom)
    if search.value:
        search = _search(state, search)
    decisions.append(search)
    levels = [level for level in state.pyramid.levels if level.spacing <= state.polished_from]
    levels = levels or state.pyramid.levels[-1:]
    refinement.expect([*levels, *(levels[-2:] * 2 if translates else [])])
    state.estimate = refinement.coarse_to_fine(levels, state.estimate, first_smoother)
    if translates:
        decisions.append(_translate(state, refinement, len(levels[-2:])))
        # Correlation finishes the match even so, unless it misled the trial and the field is as supple as a brain's.
        if not decisions[-1].value and settings.metric == "auto" and not (state.brains and state.supple_harms):
            last_metric = "ncc" if state.brains else ANY_CONTRAST
            state.estimate = refinement.coarse_to_fine(levels[-2:], state.estimate, smoother, last_metric)
    state.estimate, kept = keep_field(state.estimate, state.judge, supported=state.freedom in SMOOTHER, guided=guided)
    return [*decisions, kept]


def thickest_slices(state: State) -> float:
    return float(max(voxel_size(image.grid).max() for image in (state.inputs.fixed, state.inputs.moving)))


def _search(state: State, search: Decision) -> Decision:
    """Its field competes with the generator's, or else the trial's. A blocky one is only comparable once refined."""
    level = levels_after_the_search(state.pyramid)[0]
    usual = state.estimate if state.estimate.field is not None else state.trial.estimates["firm"]
    brief = Refinement(Settings(effort=_BRIEF), no_tick, state.metric, slice_thickness=thickest_slices(state))
    searched, usual = (brief.coarse_to_fine([level], it) for it in (search_shifts(state.pyramid, usual.linear), usual))
    generated = state.polished_from < math.inf
    search = keep_searched(search, *map(state.judge.within_overlap, (searched, usual)), generated=generated)
    better, other = (searched, usual) if search.evidence["found_a_better_match"] else (usual, searched)
    joined = better_of(better, other, state.judge, level.grid) or better
    if joined is not usual or not generated:
        state.estimate = joined
        state.polished_from = level.spacing
    return search


def _translate(state: State, refinement: Refinement, count: int) -> Decision:
    """If a curve gives one image the other's contrast, correlation finishes the match, on so many of the levels."""
    finest = state.pyramid.levels[-1]
    tried = refinement.coarse_to_fine(
        Pyramid(translated(finest, state.estimate)).levels[-count:], state.estimate, metric="ncc"
    )
    # A first curve is blurred by what does not match yet. Only a second tells whether there is one.
    alike = translated(finest, tried)
    decision = use_translation(finest.match(tried), alike.match(tried), harms=state.supple_harms)
    if decision.value:
        pyramid = Pyramid(alike)
        state.estimate = refinement.coarse_to_fine(pyramid.levels[-count:], tried, metric="ncc")
        # The trial's verdict was on two contrasts, and now there is one.
        state.judge = judge_of(pyramid)
        state.freedom = "supple"
    return decision


def _fit_descriptors_in_memory(state: State) -> list[Decision]:
    most_voxels = state.budget.voxels_across_contrasts
    if state.metric == "ncc" or state.finest.fixed.numel() <= most_voxels:
        return []
    state.pyramid = state.pyramid.up_to(int(most_voxels))
    state.working_grid = state.pyramid.levels[-1].grid
    return [resolution_across_contrasts(state.budget, state.working_grid)]


_READS = ("pyramid", "estimate", "brains", "judge", "trial")
TRIAL = Stage("trial", "Trying how much deformation fits", 6, _try_fields, _READS, lambda settings: settings.refines)
REFINE = Stage("refine", "Refining", 30, _refine, _READS, lambda settings: settings.refines)
