"""Refinement on the pair: greedy steps up a metric, coarse to fine, without autograd."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np
from torch import Tensor

from attgan.job import Tick
from attgan.kernels import taps
from attgan.kernels.taps import WINDOW
from attgan.methods.constraints import Constraints
from attgan.methods.estimate import Estimate
from attgan.methods.metrics.forces import Force, correlation_force, summed_force
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.pyramid import Level
from attgan.settings import Settings

_STEP = 0.5  # voxels
_SETTLING_SHARE = 0.4
_WORK = 13_000_000  # voxels times steps, on each level
_STEP_LIMITS = (11, 60)
_EFFORT_ON_BRAINS = 0.65  # with the perceptual network's forces, more steps add no accuracy
_BETWEEN_SLICES = 0.33  # the field's least smoothing, as a share of the gap in which thick slices show nothing
_SMOOTHEST = 1.5
# On the two sigmas and the stiffness, beside tissue maps: their sharp edges pull harder, and carry less noise.
_WITH_MAPS, _WITH_MAPS_AT_LAST = (1.15, 0.85, 2.2), (0.68, 0.88, 2.9)
_MOST_WITH_MAPS = 0.7  # stiffness; a greater pressure overshoots
# In mm. On coarser levels, the tissue maps and then the classes can pull a gyrus onto its neighbour.
_SHARP, _GYRI_BLUR = 2.8, 5.6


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
        polish: bool = False,
    ) -> None:
        """Levels over `most_described` voxels go by local NCC. A `polish` starts from the generator's field."""
        constraints = constraints or Constraints()
        self.settings = settings
        self.tick = tick
        self.metric = metric
        self.guides = constraints.guides if settings.guiding else None
        self.held = constraints.held
        self.region = constraints.region
        self.brains = brains
        self.most_described = most_described
        self.slice_thickness = slice_thickness
        self.polish = polish
        self._done = 0
        self._total = 1

    def expect(self, levels: Sequence[Level]) -> None:
        """All that will be descended, so that the progress is true."""
        self._total = sum(level.fixed.numel() * self._steps_on(level) for level in levels)

    def coarse_to_fine(
        self, levels: list[Level], estimate: Estimate, smoother: float = 0, metric: str | None = None
    ) -> Estimate:
        """`smoother` is taken off the setting `closeness`."""
        for level in levels:
            estimate = self._descend(level, estimate, metric or self.metric, smoother, level is levels[-1])
        return estimate

    def _descend(self, level: Level, start: Estimate, metric: str, smoother: float, settle: bool) -> Estimate:
        kernels = level.kernels
        linear = start.linear
        steps = self._steps_on(level)
        by_correlation = metric == "ncc" or level.fixed.numel() > self.most_described
        brains = self.brains if by_correlation and level.spacing < _GYRI_BLUR else None
        maps = brains.take_images(level) if brains and level.spacing < _SHARP else None
        gradient_sigma, field_sigma, stiffness = self._regularisation(self.settings.closeness - smoother)
        if maps:
            factors = _WITH_MAPS_AT_LAST if settle else _WITH_MAPS
            gradient_sigma, field_sigma, stiffness = np.multiply(
                factors, (gradient_sigma, field_sigma, stiffness)
            ).tolist()
            stiffness = min(stiffness, _MOST_WITH_MAPS)
        gradient_taps = taps.gaussian(gradient_sigma)
        gap = self.slice_thickness / level.grid.spacing[0] - 1
        field_taps = [taps.gaussian(max(field_sigma, _BETWEEN_SLICES * gap))] * 3
        field = start.field_on(level.grid, kernels)
        overlap = level.overlap(linear, field)
        # A window that hangs over the edge of the overlap compares anatomy with nothing.
        overlap *= kernels.smooth(overlap[None], [WINDOW] * 3)[0].square_().square_()
        pull: Force
        if by_correlation:
            pull = correlation_force(
                level, linear, overlap, stiffness, *(maps or (level.fixed[None], level.moving[None]))
            )
        else:
            pull = summed_force(level, linear, overlap, stiffness, metric)
        del maps
        classes = brains.classes.get(level.spacing) if brains else None
        correction = self.guides.correction_on(level.grid, linear, kernels) if self.guides else None
        pressure = self.held.pressure_on(level, start) if self.held else None
        pin = self.region.pinning_on(level.grid, kernels) if self.region else None
        moments = field.new_zeros(4, *level.grid.shape)

        @kernels.replayed
        def step(field: Tensor, count: int, size: float) -> Tensor:
            force = pull(field)
            if classes:
                force += classes.pull(field, overlap)
            if pressure:
                force += pressure(field)
            field = kernels.advance(field, force, gradient_taps, moments, count, size)
            del force
            if correction:
                field += correction(field)
            field = kernels.smooth(field, field_taps)
            return pin(field) if pin else field

        with kernels.reusing_memory():
            for count in range(1, steps + 1):
                self.tick(self._done / self._total)
                # Adam never comes to rest by itself, and its jitter would stay in the result.
                size = _STEP * min((1 - (count - 1) / steps) / _SETTLING_SHARE, 1) if settle else _STEP
                field = step(field, count, size)
                self._done += level.fixed.numel()
        return Estimate(linear, field, level.grid)

    def _regularisation(self, closeness: float) -> tuple[float, float, float]:
        """The two sigmas and the stiffness, moved together by `closeness`. There is more room on the smooth side."""
        settings = self.settings
        smoother = min(max(-closeness, 0), _SMOOTHEST)
        closer = max(closeness, 0)
        gradient_sigma = settings.gradient_sigma * 2.5**smoother / 1.18**closer
        field_sigma = settings.field_sigma * 2**smoother / 1.13**closer
        stiffness = settings.volume_stiffness / 1.5**closer
        return gradient_sigma, field_sigma, stiffness

    def _steps_on(self, level: Level) -> int:
        steps = min(max(_WORK // level.fixed.numel(), _STEP_LIMITS[0]), _STEP_LIMITS[1])
        if self.brains and self.polish:  # more would wear away what the generator has learnt of brains
            steps = _STEP_LIMITS[0]
        return round(self.settings.effort * (_EFFORT_ON_BRAINS if self.brains else 1) * steps)
