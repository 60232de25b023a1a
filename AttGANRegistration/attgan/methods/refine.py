"""Refinement on the pair: greedy steps up the local correlation, coarse to fine, without autograd."""

from __future__ import annotations

from torch import Tensor

from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.reference import VARIANCE_FLOOR
from attgan.methods.estimate import Estimate
from attgan.methods.gan.brains import Brains
from attgan.methods.pair import INTERPOLATION_BLUR, WINDOW, Level, Pair
from attgan.quality.determinants import LEAST_JACOBIAN
from attgan.settings import Settings

_STEP = 0.5  # voxels
_SETTLING_SHARE = 0.4
_SMALL_MISMATCH = 0.1
_MOST_STIFFNESS = 0.5  # as far as the setting goes
_WORK = 28_000_000  # voxels times steps, on each level
_STEP_LIMITS = (11, 80)


def refine(pair: Pair, start: Estimate, tick: Tick, *, settings: Settings, brains: Brains | None = None) -> Estimate:
    estimate, kernels, levels = start, pair.kernels, pair.levels
    gradient_sigma, field_sigma, volume_stiffness = _regularisation(settings)
    if brains:  # their sharp edges pull harder, and carry less noise
        field_sigma, volume_stiffness = 0.92 * field_sigma, min(1.6 * volume_stiffness, _MOST_STIFFNESS)
    gradient_taps, field_taps = [taps.gaussian(gradient_sigma)] * 3, [taps.gaussian(field_sigma)] * 3
    total, done = sum(level.fixed.numel() * _step_count(level) for level in levels), 0
    for level in levels:
        field = estimate.field_on(level.grid, kernels)
        overlap = level.overlap(start.linear, field)
        # A window that hangs over the edge of the overlap compares anatomy with nothing.
        overlap *= kernels.smooth(overlap[None], [WINDOW] * 3)[0].square_().square_()
        stiffness, moments = overlap * volume_stiffness, field.new_zeros(4, *level.grid.shape)
        pull = brains.pull_on(level) if brains else None
        fixed, steps = kernels.smooth(level.fixed[None], [INTERPOLATION_BLUR] * 3)[0], _step_count(level)
        for count in range(1, steps + 1):
            tick(done / total)
            force = _image_force(kernels, fixed, level.warp(start.linear, field), overlap)
            if pull:
                force += pull(field, overlap)
            # A pressure that evens out volume change: without it, a sulcus that only one brain has is crushed flat.
            force += kernels.gradient(kernels.jacobian(field).clamp_(min=LEAST_JACOBIAN).log_(), stiffness)
            # Adam never comes to rest by itself, and its jitter would stay in the result.
            step = _STEP * min((1 - (count - 1) / steps) / _SETTLING_SHARE, 1) if level is levels[-1] else _STEP
            update = kernels.adam(kernels.smooth(force, gradient_taps), moments, count, step)
            field = kernels.smooth(kernels.advect(field, update), field_taps)
            done += level.fixed.numel()
        estimate = Estimate(start.linear, field, level.grid)
    # Images that the linear part aligns already can only get worse.
    return estimate if levels[-1].beats_linear(estimate) else Estimate(start.linear)


def _regularisation(settings: Settings) -> tuple[float, float, float]:
    """The two sigmas and the stiffness, moved together by `closeness`. There is more room on the smooth side."""
    smoother, closer = max(-settings.closeness, 0), max(settings.closeness, 0)
    return (
        settings.gradient_sigma * 2.5**smoother / 1.18**closer,
        settings.field_sigma * 2**smoother / 1.13**closer,
        settings.volume_stiffness / 1.5**closer,
    )


def _image_force(kernels: Kernels, fixed: Tensor, warped: Tensor, overlap: Tensor) -> Tensor:
    # Without the offset, correlation rewards steepening a smooth ramp, and images that are aligned drift apart.
    match, slope = kernels.correlation(fixed, warped, WINDOW, VARIANCE_FLOOR)
    # Where the match is all but perfect, what is left is mostly the blur of interpolation, and should move nothing.
    slope *= match.neg_().add_(1).div_(_SMALL_MISMATCH).clamp_(0, 1)
    return kernels.gradient(warped, slope.mul_(overlap))


def _step_count(level: Level) -> int:
    return min(max(_WORK // level.fixed.numel(), _STEP_LIMITS[0]), _STEP_LIMITS[1])
