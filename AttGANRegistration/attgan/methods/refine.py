"""Refinement on the pair: greedy steps up the local correlation, coarse to fine, without autograd."""

from __future__ import annotations

from attgan.job import Tick
from attgan.kernels import taps
from attgan.methods.estimate import Estimate
from attgan.methods.gan.brains import Brains
from attgan.methods.pair import INTERPOLATION_BLUR, WINDOW, Level, Pair
from attgan.settings import Settings

_STEP = 0.5  # voxels
_SETTLING_SHARE = 0.4
_MOST_STIFFNESS = 0.5  # as far as the setting goes
_WORK = 28_000_000  # voxels times steps, on each level
_STEP_LIMITS = (11, 80)
_EFFORT_ON_BRAINS = 0.65  # with the perceptual network's forces, more steps add no accuracy


def refine(pair: Pair, start: Estimate, tick: Tick, *, settings: Settings, brains: Brains | None = None) -> Estimate:
    estimate, kernels, levels = start, pair.kernels, pair.levels
    gradient_sigma, field_sigma, stiffness = _regularisation(settings)
    if brains:  # their sharp edges pull harder, and carry less noise
        field_sigma, stiffness = 0.92 * field_sigma, min(1.6 * stiffness, _MOST_STIFFNESS)
    gradient_taps, field_taps = taps.gaussian(gradient_sigma), [taps.gaussian(field_sigma)] * 3
    counts = [_step_count(level, settings.effort * (_EFFORT_ON_BRAINS if brains else 1)) for level in levels]
    total, done = sum(level.fixed.numel() * steps for level, steps in zip(levels, counts, strict=True)), 0
    images = brains.images_on(levels) if brains else [(level.fixed[None], level.moving[None]) for level in levels]
    for level, steps in zip(levels, counts, strict=True):
        field = estimate.field_on(level.grid, kernels)
        features = brains.features_on(level) if brains else None
        fixed, moving = images.pop(0)
        fixed = kernels.smooth(fixed, [INTERPOLATION_BLUR] * 3)
        matrix, overlap = level.grid.index_to_index(level.moving_grid, start.linear), level.overlap(start.linear, field)
        # A window that hangs over the edge of the overlap compares anatomy with nothing.
        overlap *= kernels.smooth(overlap[None], [WINDOW] * 3)[0].square_().square_()
        moments = field.new_zeros(4, *level.grid.shape)
        with kernels.reusing_memory():
            for count in range(1, steps + 1):
                tick(done / total)
                force = kernels.force(fixed, kernels.sample(moving, field, matrix), WINDOW, field, stiffness, overlap)
                if features:
                    force += features.pull(field, overlap)
                # Adam never comes to rest by itself, and its jitter would stay in the result.
                step = _STEP * min((1 - (count - 1) / steps) / _SETTLING_SHARE, 1) if level is levels[-1] else _STEP
                field = kernels.advance(field, force, gradient_taps, moments, count, step)
                del force
                field = kernels.smooth(field, field_taps)
                done += level.fixed.numel()
        estimate = Estimate(start.linear, field, level.grid)
        del fixed, moving, overlap, moments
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


def _step_count(level: Level, effort: float) -> int:
    return round(effort * min(max(_WORK // level.fixed.numel(), _STEP_LIMITS[0]), _STEP_LIMITS[1]))
