"""Gauss-Newton steps, coarse to fine, on a field u that pairs the fixed point x - u(x) with the moving one x + u(x).

Swapping the scans only changes the sign of u.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Volume
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.methods.constraints import Constraints
from attgan.methods.estimate import Estimate
from attgan.methods.symmetric.halfway import OUT_OF_STEP, Knots, Scan, midway_grids
from attgan.methods.symmetric.outlines import agreement_inside, confirmed_rim, doubting, rim_of
from attgan.methods.symmetric.regulariser import Elastic, Pull, Rigidity, Springs
from attgan.methods.symmetric.similarity import LocalNcc, even_shading
from attgan.methods.unfolding import without_folds
from attgan.settings import Settings

# On the finest level, the next, and each coarser one. The stiffer field settles sooner.
_STEPS, _STEPS_ACROSS_CONTRASTS = (6, 8, 16), (4, 6, 12)
_SETTLING = 2  # steps on the finest level, in which the sharpness is matched and an outline is not yet judged
_MOMENTUM = 0.3  # noise inflates the curvature, so the steps fall short
_STIFFER_WHEN_COARSE, _STIFFER_ACROSS_CONTRASTS = 2, 8
_BLUR = 0.12  # the outer tap of a filter on both images; one can do without it, to match the other's sharpness


class HalfwayResult(NamedTuple):
    estimate: Estimate
    agreement: float  # the mean local correlation that was reached


class Halfway:
    """Two scaled scans in the space half way between them. `stripped` says that both were cut out by a mask."""

    def __init__(
        self,
        scaled: tuple[Volume, Volume],
        linear: np.ndarray,
        kernels: Kernels,
        settings: Settings,
        constraints: Constraints,
        *,
        most_voxels: int,
        stripped: bool,
    ) -> None:
        self._linear = linear
        self._kernels = kernels
        self._settings = settings
        self._guides = constraints.guides if settings.guiding else None
        held = constraints.held
        self._grids = midway_grids(scaled, linear, settings.finest_spacing, most_voxels, holding=bool(held))
        spacing = self._grids[-1].spacing[0] / OUT_OF_STEP
        sides = zip(scaled, (held.fixed, held.moving) if held else (None, None), (np.eye(4), linear), strict=True)
        self._scans = [Scan.of(*side, spacing, kernels, stripped=stripped) for side in sides]

    def agreement_inside(self) -> float:
        return agreement_inside(self._scans[0], self._scans[1], Knots(self._grids[-1], self._kernels))

    def trust_outlines(self) -> None:
        """Match them like any other edge."""
        self._scans = [replace(scan, outline=None) for scan in self._scans]

    def register(self, tick: Tick, *, alike: bool) -> HalfwayResult:
        """`alike` says that the scans have one contrast."""
        linear, kernels, settings = self._linear, self._kernels, self._settings
        grids, finest = self._grids, self._scans
        spacings = [grid.spacing[0] / OUT_OF_STEP for grid in grids]
        pyramid = [finest]
        for spacing in spacings[-2::-1]:
            pyramid.append([scan.reduced(spacing, first.grid) for scan, first in zip(pyramid[-1], finest, strict=True)])
        steps = _STEPS if alike else _STEPS_ACROSS_CONTRASTS
        counts = [math.ceil(settings.effort * steps[min(depth, 2)]) for depth in reversed(range(len(grids)))]
        works = np.repeat([math.prod(grid.shape) for grid in grids], counts)
        shares = iter((works.cumsum() - works) / works.sum())
        stiffness = 10**-settings.closeness * (1 if alike else _STIFFER_ACROSS_CONTRASTS)
        half = Estimate(np.eye(4))
        for grid, count in zip(grids, counts, strict=True):
            knots = Knots(grid, kernels)
            last = grid is grids[-1]
            springs = Springs(self._guides, linear, knots) if self._guides else None
            firmness = stiffness * (1 if last else _STIFFER_WHEN_COARSE)
            # Where the images say little, a free scale would run away.
            elastic = Elastic(knots.grid.shape, firmness, kernels, scales_freely=alike and grid in grids[-2:])
            fixed, moving = pyramid.pop()
            level = _Level(fixed, moving, knots, elastic, springs, alike=alike, finest=last)
            field = level.descend(2 * half.field_on(knots.grid, kernels), count, lambda: tick(next(shares)))
            half = Estimate(np.eye(4), field / 2, knots.grid)
        # From a fixed point to its half-way point, and as far again.
        to_fixed = without_folds(-half.field_on(grid, kernels), kernels, lambda: tick(1))[0]
        return HalfwayResult(
            Estimate(linear, kernels.invert(to_fixed, grid.shape, np.eye(4)).mul_(2), grid), float(level.agreement)
        )


@dataclass
class _Level:
    fixed: Scan
    moving: Scan
    knots: Knots
    elastic: Elastic
    springs: Springs | None
    alike: bool
    finest: bool
    agreement: Tensor | float = 0.0
    _confirmed_rim: Tensor | None = None

    def descend(self, field: Tensor, steps: int, on_step: Callable[[], None]) -> Tensor:
        """The field is on the knots, in the level's voxels."""
        stride = torch.zeros_like(field)
        rigidity = None
        blur = np.zeros(3)

        @self.knots.kernels.replayed
        def step_without_bone(field: Tensor, force: Tensor, curvature: Tensor) -> Tensor:
            return self.elastic.step(field, Pull(force, curvature), None)

        with self.knots.kernels.reusing_memory():
            for count in range(steps):
                on_step()
                dense = self.knots.spread(field)
                if count % 4 == 0:  # bone hardly moves in between
                    rigidity = self._rigidity(dense)
                similarity = self._similarity(dense, blur, judge_rim=self.finest and count == _SETTLING)
                del dense
                if self.finest and count < _SETTLING:
                    blur = (blur + similarity.missing_blur()).clip(-_BLUR, _BLUR)
                pull = similarity.pull()
                self.agreement = similarity.agreement
                del similarity
                if self.springs:
                    self.springs.add_to(pull, field)
                if rigidity:  # its cells change, so it cannot be replayed
                    change = self.elastic.step(field, pull, rigidity)
                else:
                    change = step_without_bone(field, pull.force, pull.curvature)
                # Each scan moves under half a voxel: the images' slopes reach no further.
                stride = change.div_((4 * change.square().sum(0) + 1).sqrt_()).add_(stride, alpha=_MOMENTUM)
                field = field + stride
        return field

    def _rigidity(self, dense: Tensor) -> Rigidity | None:
        grid = self.knots.voxels
        held = [it for it in (self.fixed.held_on(grid, -dense), self.moving.held_on(grid, dense)) if it is not None]
        return Rigidity(self.knots.gather(torch.maximum(held[0], held[-1]))) if held else None

    def _similarity(self, dense: Tensor, blur: np.ndarray, *, judge_rim: bool) -> LocalNcc:
        knots, smooth = self.knots, self.knots.kernels.smooth
        one = self.fixed.seen(knots.voxels, -dense)
        other = self.moving.seen(knots.voxels, dense)
        # Beside a cut, an image's slope is partly that of the cut.
        known = smooth(one.known.mul_(other.known)[None], [taps.box(3)] * 3)[0].mul_(10).sub_(9).clamp_(0, 1)
        rim = None if one.outline is None or other.outline is None else rim_of(one.outline, other.outline, knots)
        weight = known if rim is None else known * doubting(rim)
        if self.alike:
            even_shading(one.values, other.values, weight, knots, finest=self.finest)
        fixed, moving = (
            smooth(image[None], [(tap, 1 - 2 * tap, tap) for tap in outer.tolist()])[0]
            for image, outer in ((one.values, _BLUR - blur), (other.values, _BLUR + blur))
        )
        del one, other
        if rim is not None and judge_rim and self.alike:
            self._confirmed_rim = confirmed_rim(fixed, moving, rim, knots)
        if self._confirmed_rim is not None:
            weight = torch.maximum(weight, known.mul_(self._confirmed_rim))
        return LocalNcc(fixed, moving, weight, knots, either_sign=not self.alike)
