"""Refinement on the pair: greedy steps up a metric, coarse to fine, without autograd."""

from __future__ import annotations

import math
from collections.abc import Sequence

from torch import Tensor

from attgan.job import Tick
from attgan.kernels import taps
from attgan.methods.constraints import Constraints
from attgan.methods.estimate import Estimate
from attgan.methods.metrics.forces import MOST_STIFFNESS, Force, correlation_force, summed_force
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.pyramid import WINDOW, Level, Pyramid
from attgan.settings import Settings

_STEP = 0.5  # voxels
_SETTLING_SHARE = 0.4
_WORK = 13_000_000  # voxels times steps, on each level
_STEP_LIMITS = (11, 60)
_EFFORT_ON_BRAINS = 0.65  # with the perceptual network's forces, more steps add no accuracy
_BETWEEN_SLICES = 0.33  # the field's least smoothing, as a share of the gap in which thick slices show nothing
_SMOOTHEST = 1.5


class Refinement:
    """One run, which may take several calls."""

    def __init__(
        self,
        settings: Settings,
        tick: Tick,
        metric: str,
        constraints: Constraints | None = None,
        brains: PerceivedBrains | None = None,
        *,
        most_described: float = math.inf,
        slice_thickness: float = 0,
    ) -> None:
        """Levels over `most_described` voxels go by local NCC."""
        constraints = constraints or Constraints()
        self.settings = settings
        self.tick = tick
        self.metric = metric
        self.guides = constraints.guides if settings.guiding else None
        self.held = constraints.held
        self.brains = brains
        self.most_described = most_described
        self.slice_thickness = slice_thickness
        self._done = 0
        self._total = 1

    def expect(self, levels: Sequence[Level]) -> None:
        """All that will be descended, so that the progress is true."""
        self._total = sum(level.fixed.numel() * self._steps_on(level) for level in levels)

    def coarse_to_fine(self, levels: list[Level], estimate: Estimate, smoother: float = 0) -> Estimate:
        """`smoother` is taken off the setting `closeness`."""
        images = self.brains.images_on(levels) if self.brains else [None] * len(levels)
        for level in levels:
            estimate = self._descend(level, estimate, self.metric, smoother, level is levels[-1], images.pop(0))
        return estimate

    def polish(self, finest: Level, estimate: Estimate, metric: str, smoother: float) -> Estimate:
        """On this level and the next coarser one."""
        for level in Pyramid(finest).levels[-2:]:
            estimate = self._descend(level, estimate, metric, smoother, level is finest)
        return estimate

    def _descend(
        self,
        level: Level,
        start: Estimate,
        metric: str,
        smoother: float,
        settle: bool,
        images: tuple[Tensor, Tensor] | None = None,
    ) -> Estimate:
        kernels = level.kernels
        linear = start.linear
        steps = self._steps_on(level)
        gradient_sigma, field_sigma, stiffness = self._regularisation(self.settings.closeness - smoother)
        gradient_taps = taps.gaussian(gradient_sigma)
        gap = self.slice_thickness / level.grid.spacing[0] - 1
        field_taps = [taps.gaussian(max(field_sigma, _BETWEEN_SLICES * gap))] * 3
        pull: Force
        if metric == "ncc" or level.fixed.numel() > self.most_described:
            pull = correlation_force(level, linear, stiffness, *images or (level.fixed[None], level.moving[None]))
        else:
            pull = summed_force(level, linear, stiffness, metric)
        del images
        features = self.brains.features_on(level) if self.brains else None
        correction = self.guides.correction_on(level.grid, linear, kernels) if self.guides else None
        pressure = self.held.pressure_on(level, start) if self.held else None
        field = start.field_on(level.grid, kernels)
        overlap = level.overlap(linear, field)
        # A window that hangs over the edge of the overlap compares anatomy with nothing.
        overlap *= kernels.smooth(overlap[None], [WINDOW] * 3)[0].square_().square_()
        moments = field.new_zeros(4, *level.grid.shape)
        with kernels.reusing_memory():
            for count in range(1, steps + 1):
                self.tick(self._done / self._total)
                force = pull(field, overlap)
                if features:
                    force += features.pull(field, overlap)
                if pressure:
                    force += pressure(field)
                # Adam never comes to rest by itself, and its jitter would stay in the result.
                step = _STEP * min((1 - (count - 1) / steps) / _SETTLING_SHARE, 1) if settle else _STEP
                field = kernels.advance(field, force, gradient_taps, moments, count, step)
                del force
                if correction:
                    field += correction(field)
                field = kernels.smooth(field, field_taps)
                self._done += level.fixed.numel()
        return Estimate(linear, field, level.grid)

    def _regularisation(self, closeness: float) -> tuple[float, float, float]:
        """The two sigmas and the stiffness, moved together by `closeness`. There is more room on the smooth side."""
        settings = self.settings
        smoother = min(max(-closeness, 0), _SMOOTHEST)
        closer = max(closeness, 0)
        field_sigma = settings.field_sigma * 2**smoother / 1.13**closer
        stiffness = settings.volume_stiffness / 1.5**closer
        if self.brains:  # their sharp edges pull harder, and carry less noise
            field_sigma = 0.92 * field_sigma
            stiffness = min(1.6 * stiffness, MOST_STIFFNESS)
        return settings.gradient_sigma * 2.5**smoother / 1.18**closer, field_sigma, stiffness

    def _steps_on(self, level: Level) -> int:
        effort = self.settings.effort * (_EFFORT_ON_BRAINS if self.brains else 1)
        return round(effort * min(max(_WORK // level.fixed.numel(), _STEP_LIMITS[0]), _STEP_LIMITS[1]))
