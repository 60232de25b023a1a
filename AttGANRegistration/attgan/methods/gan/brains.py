"""What the perceptual network makes of a pair of T1 brains, and the forces that this adds to a refinement."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.methods.gan.perceived import FINEST_SPACING, Perceived, can_perceive, half_grid, shows_brain
from attgan.methods.gan.perception import SPACING, Perception
from attgan.methods.gan.tissues import Brightness
from attgan.methods.pair import Level, Pair
from attgan.methods.resampling import reduce_image, reduce_stack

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
        level, still = pair.level_at(SPACING), kernels.no_field(finest.grid.shape)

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

    def features_on(self, level: Level) -> Perceived | None:
        """The features that pull on a coarse level."""
        return self.features.on(level.grid) if level.grid.spacing[0] < _TOO_COARSE else None

    def images_on(self, levels: list[Level]) -> list[tuple[Tensor, Tensor]]:
        """Each level's fixed and moving stack: the image, followed on a fine level by its weighted tissue maps."""
        finest, kernels = self.finest, self.finest.kernels
        fixed = self.brightness[0].with_tissue_maps(finest.fixed, finest.grid)
        moving = self.brightness[1].with_tissue_maps(finest.moving, finest.moving_grid, np.linalg.inv(self.linear))
        return [
            (level.fixed[None], level.moving[None])
            if level.grid.spacing[0] >= FINEST_SPACING
            else (
                reduce_stack(fixed, finest.grid, level.grid, kernels),
                reduce_stack(moving, finest.moving_grid, level.moving_grid, kernels),
            )
            for level in levels
        ]
