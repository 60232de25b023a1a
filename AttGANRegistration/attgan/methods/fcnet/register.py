"""FCNet at work: the choice between its recipes, and its use on a pair."""

from __future__ import annotations

import torch

from attgan.geometry import Volume
from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.fcnet.fit import FieldOf, fit
from attgan.methods.fcnet.frames import FrameSeries
from attgan.methods.fcnet.published import fit_published
from attgan.methods.fcnet.recipe import ANY_SLICES, ANY_VOLUMES, SLICES, VOLUMES
from attgan.methods.pyramid import Level, Pyramid
from attgan.settings import Settings

_MOST_VOXELS = 1_500_000


def fit_frames(
    series: FrameSeries, settings: Settings, kernels: Kernels, tick: Tick, contrast_may_change: bool = False
) -> FieldOf:
    if settings.recipe == "published":
        return fit_published(series, settings, kernels, tick)
    recipe = SLICES if series.by_slice else VOLUMES
    if contrast_may_change:
        recipe = ANY_SLICES if series.by_slice else ANY_VOLUMES
    return fit(series, recipe.with_closeness(settings.closeness), kernels, tick)


def fit_pair(
    pyramid: Pyramid,
    start: Estimate,
    tick: Tick,
    *,
    scaled: tuple[Volume, Volume],
    across: int | None,
    settings: Settings,
) -> Estimate:
    """A stack is taken on its own slices, `across` this axis, since between thick ones there is nothing to match."""
    kernels = pyramid.kernels
    level = pyramid.levels_up_to(_MOST_VOXELS)[-1] if across is None else Level.on_own_grids(*scaled, kernels)
    still = kernels.no_field(level.grid.shape)
    frames = torch.stack([level.warp(start.linear, still), level.fixed])
    series = FrameSeries.of(frames, level.overlap(start.linear, still), 0, level.grid, across, settings.finest_spacing)
    field = fit_frames(series, settings, kernels, tick)(1)
    return Estimate(start.linear, field, series.grid)
