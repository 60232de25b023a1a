"""From the inputs to the pyramid that is matched, its start, and the constraints on its field."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from attgan.geometry import Mapping, Volume
from attgan.images.intensity import scale_intensities
from attgan.images.masks import marked, masked
from attgan.job import SIDES, Inputs, Tick
from attgan.methods.constraints import Guides, Incompressibility
from attgan.methods.estimate import Estimate
from attgan.methods.grids import useful_spacing, voxel_size, working_grid
from attgan.methods.initial import NonlinearInitial
from attgan.methods.pyramid import Pyramid
from attgan.pipeline.budget import Budget
from attgan.pipeline.decisions.ct import bone_of, within_view
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.guides import GIVE_THE_START, IDLE, use_of_guides
from attgan.pipeline.decisions.resolution import working_resolution
from attgan.pipeline.decisions.skull_stripped import find_stripped
from attgan.pipeline.stage import Stage
from attgan.pipeline.state import State


def preparing(run: Callable[[State, Tick], list[Decision]], weight: float = 0, *reads: str) -> Stage[State]:
    return Stage("prepare", "Preparing the images", weight, run, reads)


def scaled_images(inputs: Inputs, ceiling: float = 1) -> tuple[Volume, Volume]:
    fixed = scale_intensities(masked(inputs.fixed, inputs.fixed_mask, inputs.fixed_ignore), ceiling=ceiling)
    moving = scale_intensities(masked(inputs.moving, inputs.moving_mask, inputs.moving_ignore), ceiling=ceiling)
    return fixed, moving


def guides_of(inputs: Inputs) -> Guides | None:
    if not (inputs.fixed_guides and inputs.moving_guides):
        return None
    voxel = max(voxel_size(image.grid).max() for image in (inputs.fixed, inputs.moving))
    return Guides(inputs.fixed_guides.positions, inputs.moving_guides.positions, float(voxel) / 2)


def _plan_memory(state: State, tick: Tick) -> list[Decision]:
    state.budget = Budget.of(state.inputs, state.settings, state.kernels)
    return []


def _cut_to_view(state: State, tick: Tick, *, one_patient: bool) -> list[Decision]:
    fixed, of_fixed = within_view("fixed", state.inputs.fixed, one_patient)
    moving, of_moving = within_view("moving", state.inputs.moving, one_patient)
    state.amended = replace(state.inputs, fixed=fixed, moving=moving)
    return of_fixed + of_moving


def _find_start(state: State, tick: Tick) -> list[Decision]:
    """From the guide landmarks, and from where a stripped brain lies in a whole head."""
    decisions = _start_from_guides(state)
    inputs = state.amended
    state.scaled = scaled_images(inputs)
    if not (inputs.fixed_mask or inputs.moving_mask):
        amended, stripped = find_stripped(inputs, state.scaled, state.settings, state.kernels, state.trusted_start)
        decisions.append(stripped)
        if amended:
            state.amended = amended
            state.trusted_start = True
            state.scaled = scaled_images(amended)
    initial = state.amended.initial
    state.start = state.estimate = Estimate(initial.linear if initial else np.eye(4))
    return decisions


def _start_from_guides(state: State) -> list[Decision]:
    inputs = state.amended
    if not (guides := guides_of(inputs)):
        return []
    use = use_of_guides(guides, state.settings, has_initial=inputs.initial is not None)
    if use.value == IDLE:
        return [use]
    if use.value == GIVE_THE_START:
        state.amended = replace(inputs, initial=Mapping(guides.rigid_fit()))
        state.trusted_start = guides.fix_the_turn()
    elif inputs.initial:
        guides = guides.before_the_bend(inputs.initial)
    state.constraints = state.constraints._replace(guides=guides)
    return [use]


def _build_pyramid(state: State, tick: Tick) -> list[Decision]:
    kernels, most_voxels = state.kernels, state.budget.working_voxels
    fixed, moving = state.scaled
    spacing = state.settings.finest_spacing or useful_spacing(fixed, moving.grid)
    grid = working_grid(fixed, spacing, most_voxels=most_voxels)
    state.pyramid = Pyramid.from_volumes(fixed, moving, grid, kernels, most_voxels)
    state.finest = state.pyramid.levels[-1]
    state.working_grid = grid
    given = state.inputs.initial
    if given and given.field:
        state.bend = NonlinearInitial(given, kernels)
        moving = state.bend.apply_to(moving)
        state.scaled = fixed, moving
        state.pyramid = Pyramid.from_volumes(fixed, moving, grid, kernels, most_voxels)
    return [working_resolution(state.budget, state.settings, state.inputs, fixed, grid)]


def _hold_volumes(state: State, tick: Tick, *, with_bone: bool) -> list[Decision]:
    """Ignored regions keep their volume, and bone if that is asked for."""
    decisions = []
    masks = []
    for side in SIDES:
        image = getattr(state.amended, side)
        ignored = getattr(state.amended, f"{side}_ignore")
        mask = Volume(marked(ignored, image), image.grid) if ignored else None
        if with_bone:
            bone, decision = bone_of(side, image)
            decisions.append(decision)
            mask = Volume(np.maximum(bone.array, mask.array), image.grid) if bone and mask else bone or mask
        masks.append(mask)
    fixed, moving = masks
    if state.bend and moving:
        moving = state.bend.apply_to(moving)
    if fixed or moving:
        state.constraints = state.constraints._replace(held=Incompressibility(fixed, moving))
    return decisions


BUDGET = preparing(_plan_memory)
FIELD_OF_VIEW = preparing(partial(_cut_to_view, one_patient=False))
ANY_FIELD_OF_VIEW = preparing(partial(_cut_to_view, one_patient=True))
START = preparing(_find_start, 2, "amended")
PYRAMID = preparing(_build_pyramid, 2, "scaled")
HOLD_IGNORED = preparing(partial(_hold_volumes, with_bone=False), 0, "amended")
HOLD_BONE = preparing(partial(_hold_volumes, with_bone=True), 0, "amended")
