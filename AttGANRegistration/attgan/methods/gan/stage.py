"""The generator's stage of a registration: which networks run, on what, and whether their field is kept."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

import torch

from attgan.errors import InputError
from attgan.geometry import Volume
from attgan.job import Tick
from attgan.methods import weights
from attgan.methods.estimate import Estimate
from attgan.methods.gan.inference import Proposal, propose, propose_published
from attgan.methods.gan.loading import PUBLISHED, Model, load_model, load_perception
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.pyramid import Pyramid
from attgan.settings import Settings

_THINNEST = 16  # slices
_VOXELS_BEFORE_REFINEMENT = 200_000  # it starts again from the coarsest level, so finer detail would be lost on it


@dataclass(frozen=True, eq=False)
class Generated:
    proposal: Proposal
    verdict: str  # used, dropped or skipped
    brains: PerceivedBrains | None = None
    notices: list[str] = field(default_factory=list)


def model_for(settings: Settings, device: torch.device) -> Model:
    published = settings.recipe == "published"
    path = Path(settings.model or (weights.PUBLISHED_MODEL if published else weights.SHIPPED_MODEL))
    model = load_model(path, device)
    if published and model.architecture.name != PUBLISHED:
        raise InputError(f"{path} holds a {model.architecture}, which the published recipe cannot run")
    return model


def generate(
    pyramid: Pyramid,
    start: Estimate,
    tick: Tick,
    *,
    model: Model,
    scaled: tuple[Volume, Volume],
    settings: Settings,
    alike: bool = True,
) -> Generated:
    """The generator's estimate, unless it cannot serve these images or matches them worse than its start."""
    levels, brains, published = pyramid.levels, None, settings.recipe == "published"
    slices = min(*levels[-1].grid.shape, *scaled[0].grid.shape, *scaled[1].grid.shape)
    if model.architecture.dimensions == 3 and slices < _THINNEST:
        reason = "it needs a volume, not a single slice or a thin stack"
        if published:
            raise InputError(f"this model cannot register these images: {reason}")
        return Generated(Proposal(start, {}), "skipped", notices=[f"The generator was skipped: {reason}."])
    if not alike and not published:
        return Generated(Proposal(start, {}), "skipped", notices=["The generator was skipped: it needs one contrast."])
    if model.architecture.name == PUBLISHED:
        proposal = propose_published(pyramid, start, tick, model=model, scaled=scaled)
    else:
        brains = PerceivedBrains.seen_in(pyramid, start.linear, load_perception(3, pyramid.kernels.device))
        levels = pyramid.levels_up_to(_VOXELS_BEFORE_REFINEMENT) if settings.refine else levels
        proposal = propose(
            levels, start, tick, generator=model.generators[0], perceived=brains.features if brains else None
        )
    if published or levels[-1].beats_linear(proposal.estimate):
        mapless = settings.attention and not proposal.gates
        return Generated(proposal, "used", brains, ["This model has no gates, so no attention maps."] * mapless)
    notice = "The generator's field was dropped: it matched the images no better than the linear part."
    return Generated(Proposal(start, {}), "dropped", brains, [notice])
