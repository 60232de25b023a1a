"""The stages that run a network: the perceptual network, the GAN's generator, and FCNet."""

from __future__ import annotations

from dataclasses import replace
from itertools import islice

from attgan.job import SIDES, Tick
from attgan.methods.fcnet.register import fit_pair
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.inference import Proposal, propose, propose_published
from attgan.methods.gan.loading import model_for
from attgan.pipeline.decisions.brains import find_brains
from attgan.pipeline.decisions.ct import is_ct
from attgan.pipeline.decisions.decision import Decision
from attgan.pipeline.decisions.generator import (
    PUBLISHED_IS_KEPT,
    USED,
    check_against_linear,
    check_in_the_trial,
    skip_generator,
)
from attgan.pipeline.decisions.slices import across_slices, slice_by_slice, within_shared_slices
from attgan.pipeline.stage import Stage
from attgan.pipeline.stages.prepare import preparing
from attgan.pipeline.state import State

# In voxels. On a finer level, its passes take longer than the polish and add nothing to it.
_ON_BRAINS, _ON_OTHER_ANATOMY = 1_200_000, 200_000


def _load_model(state: State, tick: Tick) -> list[Decision]:
    """Early, so that a bad model file is refused before any work is done."""
    state.model = model_for(state.settings, state.kernels.device)
    return []


def _fewest_slices(state: State) -> int:
    fixed, moving = state.scaled
    return min(*state.pyramid.levels[-1].grid.shape, *fixed.grid.shape, *moving.grid.shape)


def _perceive(state: State, tick: Tick) -> list[Decision]:
    with_a_ct = any(is_ct(side, getattr(state.inputs, side)).value for side in SIDES)
    state.brains, decision = find_brains(
        state.pyramid,
        state.estimate.linear,
        not state.contrasts_differ,
        state.freedom,
        _fewest_slices(state),
        with_a_ct=with_a_ct,
    )
    if state.brains and state.brains.only_one_t1 and state.settings.metric != "ncc":
        state.contrasts_differ = True
    return [decision]


def _generate(state: State, tick: Tick) -> list[Decision]:
    model, settings = state.model, state.settings
    if skipped := skip_generator(
        model.architecture, _fewest_slices(state), state.contrasts_differ, state.freedom, settings
    ):
        return [skipped]
    if isinstance(generator := model.generators[0], Generator):
        proposal, decision = _coarse_to_fine(state, generator, tick)
    else:
        proposal, decision = _in_one_pass(state, tick)
    if decision.value != USED:
        return [decision]
    state.estimate = proposal.estimate
    if settings.attention:
        state.attended = proposal.attention
    if settings.attention and not proposal.attention:
        return [replace(decision, notice="This model was trained without attention, so it has no attention maps.")]
    return [decision]


def _coarse_to_fine(state: State, generator: Generator, tick: Tick) -> tuple[Proposal, Decision]:
    pyramid, linear = state.pyramid, state.estimate.linear
    del state.scaled  # only the published U-Net reads them
    if not state.settings.refines:
        *_, proposal = propose(pyramid.levels, linear, tick, generator=generator, brains=state.brains)
        return proposal, check_against_linear(proposal.estimate, pyramid.levels[-1])
    most = min(_ON_BRAINS if state.brains else _ON_OTHER_ANATOMY, state.budget.voxels_before_a_polish)
    levels = pyramid.levels_up_to(int(most))
    proposals = propose(levels, linear, tick, generator=generator, brains=state.brains)
    *_, proposal = islice(proposals, max(sum(map(state.trial.is_as_coarse, levels)), 1))
    decision = check_in_the_trial(proposal.estimate, state.trial)
    if decision.value == USED:
        *_, proposal = proposal, *proposals
        state.polished_from = levels[-1].spacing
    return proposal, decision


def _in_one_pass(state: State, tick: Tick) -> tuple[Proposal, Decision]:
    """The published U-Net's field is too rough for a polish, so any refinement after it is the full one."""
    proposal = propose_published(state.pyramid, state.estimate, tick, model=state.model, scaled=state.scaled)
    if state.settings.recipe != "published":
        return proposal, check_against_linear(proposal.estimate, state.pyramid.levels[-1])
    if not state.bend:
        state.generated_inverse = proposal.backward
    return proposal, PUBLISHED_IS_KEPT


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
GENERATOR = Stage("generator", "Attentional generator", 22, _generate, (*_READS, "brains", "trial"))
FCNET = Stage("fcnet", "Fitting FCNet", 60, _fit_fcnet, _READS)
