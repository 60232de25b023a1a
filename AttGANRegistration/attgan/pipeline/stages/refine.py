"""The refinement, with what is decided before, during and after it."""

from __future__ import annotations

from attgan.job import Tick
from attgan.methods.metrics.contrast import translated
from attgan.methods.refine.descent import Refinement
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.refinement import keep_field, search_for_large_motion, use_translation
from attgan.pipeline.decisions.resolution import resolution_across_contrasts
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State

_TRANSLATIONS = 2  # the second curve is sharper, since the images match better by then


def _refine(state: State, tick: Tick) -> list[Decision]:
    decisions = _fit_descriptors_in_memory(state)
    settings, pyramid, start, metric = state.settings, state.pyramid, state.estimate, state.metric
    refinement = Refinement(settings, tick, state.constraints, state.brains)
    search = search_for_large_motion(asked=settings.search, perceived=state.brains is not None)
    rounds = _TRANSLATIONS if metric == "mi+mind" else 0
    estimate, search_helped = refinement.coarse_to_fine(
        pyramid, start, metric, search=bool(search.value), still_to_come=pyramid.levels[-2:] * rounds
    )
    decisions.append(search.with_evidence(found_a_better_match=search_helped) if search.value else search)

    finest = pyramid.levels[-1]
    for number in range(rounds):
        alike = translated(pyramid.levels[-1], estimate)
        decisions.append(use_translation(number + 1, pyramid.levels[-1].match(estimate), alike.match(estimate)))
        if not decisions[-1].value:
            break
        estimate = refinement.polish(alike, estimate)
        finest = alike
        metric = "ncc"
        del alike

    state.estimate, kept = keep_field(estimate, finest, metric, guided=refinement.guides is not None)
    return [*decisions, kept]


def _fit_descriptors_in_memory(state: State) -> list[Decision]:
    most_voxels = state.budget.voxels_across_contrasts
    if state.metric == "ncc" or state.finest.fixed.numel() <= most_voxels:
        return []
    state.pyramid = state.pyramid.up_to(int(most_voxels))
    state.working_grid = state.pyramid.levels[-1].grid
    return [resolution_across_contrasts(state.budget, state.working_grid)]


REFINE = Stage("refine", "Refining", 50, _refine, ("pyramid", "estimate", "brains"), lambda settings: settings.refines)
