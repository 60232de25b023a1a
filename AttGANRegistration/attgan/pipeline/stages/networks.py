"""The stages that run a network: the perceptual network, the GAN's generator, and FCNet."""

from __future__ import annotations

from attgan.job import Tick
from attgan.methods.fcnet.register import fit_pair
from attgan.methods.gan.inference import propose, propose_published
from attgan.methods.gan.loading import PUBLISHED, model_for
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.generator import USED, keep_generated, skip_generator
from attgan.pipeline.decisions.slices import across_slices, slice_by_slice, within_shared_slices
from attgan.pipeline.decisions.t1_brain import find_t1_brains
from attgan.pipeline.stage import Stage
from attgan.pipeline.stages.prepare import preparing
from attgan.pipeline.state import State

_VOXELS_BEFORE_REFINEMENT = 200_000  # it starts again from the coarsest level, so finer detail would be lost on it


def _load_model(state: State, tick: Tick) -> list[Decision]:
    """Early, so that a bad model file is refused before any work is done."""
    state.model = model_for(state.settings, state.kernels.device)
    return []


def _fewest_slices(state: State) -> int:
    fixed, moving = state.scaled
    return min(*state.pyramid.levels[-1].grid.shape, *fixed.grid.shape, *moving.grid.shape)


def _one_contrast(state: State) -> bool:
    return not state.contrasts_differ and state.settings.metric in ("auto", "ncc")


def _perceive(state: State, tick: Tick) -> list[Decision]:
    state.brains, decision = find_t1_brains(
        state.pyramid, state.estimate.linear, _one_contrast(state), state.freedom, _fewest_slices(state)
    )
    return [decision]


def _generate(state: State, tick: Tick) -> list[Decision]:
    model, settings, pyramid = state.model, state.settings, state.pyramid
    dimensions = model.architecture.dimensions
    if skipped := skip_generator(dimensions, _fewest_slices(state), _one_contrast(state), state.freedom, settings):
        return [skipped]
    levels = pyramid.levels
    if model.architecture.name == PUBLISHED:
        proposal = propose_published(pyramid, state.estimate, tick, model=model, scaled=state.scaled)
    else:
        if settings.refine:
            levels = pyramid.levels_up_to(_VOXELS_BEFORE_REFINEMENT)
        features = state.brains.features if state.brains else None
        proposal = propose(levels, state.estimate, tick, generator=model.generators[0], perceived=features)
    decision = keep_generated(proposal, levels[-1], settings)
    if decision.value == USED:
        state.estimate = proposal.estimate
        state.gates = proposal.gates
        if settings.recipe == "published" and not state.bend:
            state.generated_inverse = proposal.backward
    return [decision]


def _fit_fcnet(state: State, tick: Tick) -> list[Decision]:
    settings, grid = state.settings, state.inputs.fixed.grid
    across = across_slices(grid, settings)
    state.estimate = fit_pair(
        state.pyramid, state.estimate, tick, scaled=state.scaled, across=across, settings=settings
    )
    decisions = [slice_by_slice(grid, settings)]
    if across is not None and not state.bend:
        decisions.append(within_shared_slices(state.estimate.linear, grid, state.inputs.moving.grid))
        state.within_slices = bool(decisions[-1].value)
    return decisions


_READS = ("scaled", "pyramid", "estimate")
LOAD_MODEL = preparing(_load_model)
PERCEPTUAL = Stage("perceptual", "Perceptual network", 6, _perceive, _READS, lambda settings: settings.perceives)
GENERATOR = Stage("generator", "Attentional generator", 6, _generate, (*_READS, "brains"))
FCNET = Stage("fcnet", "Fitting FCNet", 60, _fit_fcnet, _READS)
