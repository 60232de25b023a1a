"""FCNet as a stage: the choice between its recipes, and its use on a pair."""

from __future__ import annotations

import numpy as np
import torch

from attgan.geometry import Grid, Volume
from attgan.images.cine import slice_axis
from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.fcnet.fit import FieldOf, fit
from attgan.methods.fcnet.frames import FrameSeries
from attgan.methods.fcnet.published import fit_published
from attgan.methods.fcnet.recipe import SLICES, VOLUMES
from attgan.methods.pyramid import Level, Pyramid
from attgan.settings import Settings

_MOST_VOXELS = 1_500_000


def across_slices(grid: Grid, settings: Settings) -> int | None:
    """The axis whose slices are registered one by one. The published recipe knows only slices."""
    axis = slice_axis(grid)
    return int(grid.spacing.argmax()) if axis is None and settings.recipe == "published" else axis


def fit_frames(series: FrameSeries, settings: Settings, kernels: Kernels, tick: Tick) -> FieldOf:
    if settings.recipe == "published":
        return fit_published(series, settings, kernels, tick)
    return fit(series, (SLICES if series.by_slice else VOLUMES).with_closeness(settings.closeness), kernels, tick)


def fit_pair(
    pyramid: Pyramid, start: Estimate, tick: Tick, *, scaled: tuple[Volume, Volume], settings: Settings
) -> Estimate:
    """A stack is taken on its own slices, since between thick ones there is nothing to match."""
    kernels, across = pyramid.kernels, across_slices(scaled[0].grid, settings)
    level = pyramid.levels_up_to(_MOST_VOXELS)[-1] if across is None else Level.on_own_grids(*scaled, kernels)
    still = kernels.no_field(level.grid.shape)
    frames = torch.stack([level.warp(start.linear, still), level.fixed])
    series = FrameSeries.of(frames, level.overlap(start.linear, still), 0, level.grid, across, settings.finest_spacing)
    field = fit_frames(series, settings, kernels, tick)(1)
    return Estimate(start.linear, field, series.grid)


def on_the_same_slices(estimate: Estimate, fixed: Grid, moving: Grid, settings: Settings) -> bool:
    """Whether a pair's field stays within slices that the two images share, as two frames of a cine do."""
    offset = (fixed.index_to_index(moving) - np.eye(4)) @ np.diag([*fixed.shape, 1])
    one_grid = fixed.shape == moving.shape and np.abs(offset).max() < 1e-3
    return bool(one_grid) and np.array_equal(estimate.linear, np.eye(4)) and across_slices(fixed, settings) is not None
