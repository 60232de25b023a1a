"""Registers again inside one region of the fixed image, and leaves the initial transform as it is elsewhere."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.images.masks import marked
from attgan.images.metrics import distances
from attgan.job import Inputs, Tick, no_tick
from attgan.methods.estimate import Estimate
from attgan.methods.finish import finish
from attgan.methods.grids import cubic_grid, cubic_grid_under, useful_spacing, working_grid
from attgan.methods.metrics.edges import EdgeAgreement
from attgan.methods.metrics.forces import ANY_CONTRAST
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.refine.descent import Refinement
from attgan.methods.refine.search import search_shifts
from attgan.methods.refine.trial import SMOOTHER, Trial, judge_of
from attgan.methods.region import Region
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.guides import IDLE, use_of_guides
from attgan.pipeline.decisions.region import (
    FILLED_IN,
    MENDED,
    Match,
    freedom_in_the_region,
    keep_region,
    metric_in_the_region,
    with_guides_missed,
)
from attgan.pipeline.decisions.resolution import inverse_resolution, working_resolution
from attgan.pipeline.stage import Stage
from attgan.pipeline.stages.prepare import guides_of, preparing, scaled_images
from attgan.pipeline.stages.refine import thickest_slices
from attgan.pipeline.state import State
from attgan.settings import Settings

_REACH = 30  # mm of the moving image around where the box lands, in which its match may lie
_GUIDE_WIDTH = 0.15  # in the filling, as a share of the box, so that one pair moves much of the region
_METRICS = (ANY_CONTRAST, "mi+mind")
_EFFORT = 0.5  # the trial has done the coarse work
_TRIAL_EFFORT = 1 / 3


def _prepare(state: State, tick: Tick) -> list[Decision]:
    inputs, kernels, budget = state.inputs, state.kernels, state.budget
    assert inputs.region
    assert inputs.initial
    inside = marked(inputs.region, inputs.fixed)
    _check_guides(inputs, inside)
    fixed, moving = scaled_images(state.amended)
    most_voxels = int(min(budget.working_voxels, budget.voxels_across_contrasts))
    finest = state.settings.finest_spacing or useful_spacing(fixed, moving.grid)
    spacing = float(working_grid(fixed, finest, most_voxels=budget.working_voxels).spacing[0])
    region = Region.of(inside, fixed.grid, inputs.initial, spacing, kernels)
    state.start = state.estimate = region.start
    state.constraints = state.constraints._replace(region=region)
    box = Volume(fixed.array[region.box], region.share.grid)
    if np.isnan(box.array).all():
        raise InputError("the region lies wholly in what the masks leave out of the fixed image")
    state.working_grid = cubic_grid_under(most_voxels, box.grid, spacing)
    state.pyramid = Pyramid.from_volumes(box, _part_reached(moving, state), state.working_grid, kernels, most_voxels)
    # It only tells the inverse where the anatomy is, so nothing need be filled in.
    whole_fixed, whole_moving = (replace(image, array=np.nan_to_num(image.array)) for image in (fixed, moving))
    state.finest = Level.on_own_grids(whole_fixed, whole_moving, kernels)
    resolution = working_resolution(budget, state.settings, inputs, fixed, state.working_grid)
    if not (guides := guides_of(inputs)):
        return [resolution]
    use = use_of_guides(guides, state.settings, has_initial=True)
    if use.value != IDLE:
        state.constraints = state.constraints._replace(guides=guides)
    return [use, resolution]


def _check_guides(inputs: Inputs, inside: np.ndarray) -> None:
    if not inputs.fixed_guides:
        return
    voxels = np.floor(inputs.fixed.grid.index_of(inputs.fixed_guides.positions) + 0.5).astype(int)
    if not (within := inside[tuple(voxels.T)]).all():
        raise InputError(
            f"row {within.argmin() + 1} of the fixed guides lies outside the region, where nothing may move; "
            "leave that pair out, or widen the region"
        )


def _part_reached(moving: Volume, state: State) -> Volume:
    """The box of the moving image that the region's match may lie in."""
    assert state.inputs.initial
    sparse = cubic_grid(state.working_grid, 4 * state.working_grid.spacing[0])
    landed = state.inputs.initial(sparse.points()).reshape(-1, 3)
    if guides := state.inputs.moving_guides:
        landed = np.concatenate([landed, guides.positions])
    indices = moving.grid.index_of(landed)
    reach = _REACH / moving.grid.spacing
    first = np.floor(indices.min(0) - reach).astype(int).clip(0, moving.grid.shape)
    last = np.ceil(indices.max(0) + reach + 1).astype(int).clip(0, moving.grid.shape)
    part = moving.array[tuple(map(slice, first, last))]
    if np.isnan(part).all():
        raise InputError("the initial transform takes the region beyond all that is used of the moving image")
    return Volume(part, moving.grid.part(first, last))


def _region_of(state: State) -> Region:
    assert state.constraints.region
    return state.constraints.region


def _within(level: Level, region: Region) -> Level:
    return replace(level, fixed_known=level.fixed_known * region.inside_on(level.grid, level.kernels))


def _try_fields(state: State, tick: Tick) -> list[Decision]:
    region, kernels, settings = _region_of(state), state.kernels, state.settings
    judge = EdgeAgreement(_within(judge_of(state.pyramid).level, region))
    levels = Pyramid(state.pyramid.level_at(2 * judge.level.spacing)).levels
    guides = state.constraints.guides
    pull = None
    if guides:
        pull = replace(guides, width=_GUIDE_WIDTH).correction_on(levels[0].grid, region.start.linear, kernels)
    filled = region.filled_in(levels[0].grid, kernels, pull)
    between_slices = thickest_slices(state) > 1.5 * judge.level.spacing

    def offer(trial: Trial, name: str, estimate: Estimate) -> None:
        trial.offer(name, region.faded(estimate, judge.level.grid, kernels))

    trials = {}
    for done, metric in enumerate(_METRICS if settings.metric == "auto" else [settings.metric]):
        tick(done / 3)
        trial = trials[metric] = Trial(judge, settings.effort, between_slices)
        brief = Refinement(Settings(effort=_TRIAL_EFFORT), no_tick, metric, state.constraints)
        offer(trial, FILLED_IN, estimate := filled)
        for name, smoother in SMOOTHER.items():
            offer(trial, name, estimate := brief.coarse_to_fine(levels, estimate, smoother))
    of_the_metric = metric_in_the_region({metric: trial.best for metric, trial in trials.items()})
    state.metric = str(of_the_metric.value)
    state.trial = trials[state.metric]
    tick(2 / 3)
    # The start may hold motion that the filling forgot, and gradient steps do not find what has moved far.
    rivals = [region.start]
    if settings.search:
        rivals.append(search_shifts(Pyramid(levels[-1]), region.start.linear))
    for rival in rivals:
        offer(state.trial, "supple", brief.coarse_to_fine(levels[-1:], rival, metric=state.metric))
    freedom = freedom_in_the_region(state.trial)
    state.freedom = str(freedom.value)
    state.estimate = state.trial.estimates[state.freedom]
    return [of_the_metric, freedom]


def _refine(state: State, tick: Tick) -> list[Decision]:
    if state.freedom == FILLED_IN:
        return []
    shorter = replace(state.settings, effort=max(_EFFORT * state.settings.effort, 0.1))
    refinement = Refinement(shorter, tick, state.metric, state.constraints, slice_thickness=thickest_slices(state))
    # Coarser levels would wear away what the trial has found.
    levels = [level for level in state.pyramid.levels if level.spacing < 2.01 * state.trial.judge.level.spacing]
    refinement.expect(levels)
    state.estimate = refinement.coarse_to_fine(levels, state.estimate, SMOOTHER[state.freedom])
    return []


def _finish(state: State, tick: Tick) -> list[Decision]:
    region, kernels, guides = _region_of(state), state.kernels, state.constraints.guides
    start, box = region.start, region.share.grid
    change, repaired = region.change_by(state.estimate, kernels, lambda: tick(0.1))
    level = _within(state.pyramid.levels[-1], region)
    judge = EdgeAgreement(level)
    mended = replace(start, field=start.field_on(box, kernels) + change)
    before, after = (Match(judge.within_overlap(it), level.match(it)) for it in (start, mended))
    kept = keep_region(before, after, guided=guides is not None and bool(change.any()))
    if kept.value != MENDED:
        change.zero_()
        repaired = 0
    fixed, moving = state.inputs.fixed.grid, state.inputs.moving.grid
    finished = finish(
        region.changed(change),
        state.finest,
        fixed,
        moving,
        tick,
        inverse_grids=[state.budget.field_grid(moving)],
        most_voxels=state.budget.inverse_voxels,
        keep_forward=True,
    )
    state.finished = replace(finished, repaired_voxels=repaired)
    moves = kernels.rotate(change, start.linear @ box.index_to_world).square_().sum(0)
    kept = kept.with_evidence(greatest_change_mm=float(moves.max().sqrt()))
    if guides:
        misses = distances(finished.transform.forward(guides.fixed), guides.moving)
        kept = with_guides_missed(kept, float(misses.max()), guides.tolerance)
    return [kept, inverse_resolution(finished, moving)]


_READS = ("pyramid", "estimate", "trial")
PREPARE = preparing(_prepare, 5, "amended")
TRIAL = Stage("trial", "Trying how much deformation fits", 15, _try_fields, _READS)
REFINE = Stage("refine", "Refining", 20, _refine, _READS)
FINISH = Stage("finish", "Checking folds and inverting", 15, _finish, ("pyramid", "estimate", "finest"))
