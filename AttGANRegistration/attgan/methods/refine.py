"""Refinement on the pair: greedy steps up the local correlation, coarse to fine, without autograd."""

from __future__ import annotations

from attgan.kernels import taps
from attgan.methods.estimate import Estimate, Tick
from attgan.methods.pair import WINDOW, Level, Pair
from attgan.quality.determinants import LEAST_JACOBIAN
from attgan.settings import Settings

_STEP = 0.5  # voxels
_WORK = 35_000_000  # voxels times steps, on each level
_STEP_LIMITS = (15, 80)


def refine(pair: Pair, start: Estimate, tick: Tick, *, settings: Settings, levels: list[Level]) -> Estimate:
    estimate, kernels = start, pair.kernels
    gradient_taps, field_taps = (
        [taps.gaussian(sigma)] * 3 for sigma in (settings.gradient_sigma, settings.field_sigma)
    )
    total, done = sum(level.fixed.numel() * _step_count(level) for level in levels), 0
    for level in levels:
        field = estimate.field_on(level.grid, kernels)
        overlap = level.overlap(start.linear, field)
        stiffness, moments = overlap * settings.volume_stiffness, field.new_zeros(4, *level.grid.shape)
        for count in range(1, _step_count(level) + 1):
            tick(done / total)
            warped = level.warp(start.linear, field)
            force = kernels.gradient(warped, kernels.correlation(level.fixed, warped, WINDOW)[1].mul_(overlap))
            # A pressure that evens out volume change: without it, a sulcus that only one brain has is crushed flat.
            force += kernels.gradient(kernels.jacobian(field).clamp_(min=LEAST_JACOBIAN).log_(), stiffness)
            update = kernels.adam(kernels.smooth(force, gradient_taps), moments, count, _STEP)
            field = kernels.smooth(kernels.advect(field, update), field_taps)
            done += level.fixed.numel()
        estimate = Estimate(start.linear, field, level.grid)
    return estimate


def _step_count(level: Level) -> int:
    return min(max(_WORK // level.fixed.numel(), _STEP_LIMITS[0]), _STEP_LIMITS[1])
