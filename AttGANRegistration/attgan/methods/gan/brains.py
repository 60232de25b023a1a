"""What the perceptual network makes of a pair of T1 brains, and the forces that this adds to a refinement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from attgan.methods.gan.perceived import Perceived, can_perceive, half_grid, shows_brain
from attgan.methods.gan.perception import SPACING, Perception
from attgan.methods.gan.tissues import Brightness
from attgan.methods.pair import INTERPOLATION_BLUR, Level, Pair
from attgan.methods.resampling import reduce_image

_TISSUE_WEIGHT = 4.0
_TOO_COARSE = 5.6  # mm; where gyri blur together, the features can pull one onto its neighbour


@dataclass(frozen=True, eq=False)
class Brains:
    features: Perceived
    brightness: tuple[Brightness, Brightness]  # of the fixed image, and of the moving one after `linear`
    finest: Level
    linear: np.ndarray

    @classmethod
    def seen_in(cls, pair: Pair, linear: np.ndarray, network: Perception) -> Brains | None:
        """None unless both images show what the network was trained on."""
        finest, kernels = pair.levels[-1], pair.kernels
        if not can_perceive(finest.grid):
            return None
        level, still = pair.level_at(SPACING), kernels.zero_field(finest.grid.shape)

        def look(image: Tensor) -> tuple[Tensor, Brightness] | None:
            shares, features = network.describe(image)
            brightness = Brightness.measure(image, shares, level.grid, kernels) if shows_brain(features) else None
            return (features, brightness) if brightness else None

        if not (fixed := look(level.fixed * level.fixed_known)):
            return None
        # From the finest level, or the moving image would be more blurred than the fixed one.
        aligned = finest.warp(linear, still).mul_(finest.overlap(linear, still))
        if not (moving := look(reduce_image(aligned, finest.grid, level.grid, kernels))):
            return None
        return cls(
            Perceived(fixed[0], moving[0], half_grid(level.grid), kernels), (fixed[1], moving[1]), finest, linear
        )

    def pull_on(self, level: Level) -> Callable[[Tensor, Tensor], Tensor] | None:
        """The force for a field and a weight: of the features on a coarse level, of the tissue maps on a fine one."""
        if level.grid.spacing[0] >= _TOO_COARSE:
            return None
        if features := self.features.on(level.grid):
            return features.pull
        kernels, finest = level.kernels, self.finest
        fixed, moving = (
            maps if target is source else torch.stack([reduce_image(part, source, target, kernels) for part in maps])
            for maps, source, target in zip(
                self._tissue_maps, (finest.grid, finest.moving_grid), (level.grid, level.moving_grid), strict=True
            )
        )
        fixed = kernels.smooth(fixed, [INTERPOLATION_BLUR] * 3)
        matrix = level.grid.index_to_index(level.moving_grid, self.linear)

        def pull(field: Tensor, weight: Tensor) -> Tensor:
            warped = kernels.sample(moving, field, matrix)
            slopes = (fixed - warped).mul_(weight).mul_(_TISSUE_WEIGHT)
            return kernels.gradient(warped[0], slopes[0]).add_(kernels.gradient(warped[1], slopes[1]))

        return pull

    @cached_property
    def _tissue_maps(self) -> tuple[Tensor, Tensor]:
        level, (fixed, moving) = self.finest, self.brightness
        return (
            fixed.tissue_maps(level.fixed, level.grid),
            moving.tissue_maps(level.moving, level.moving_grid, np.linalg.inv(self.linear)),
        )
