"""A view of a training scan: what the generator is shown of it on each level, and what it is judged on."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.grids import cubic_grid
from attgan.methods.perceptual.features import Brain
from attgan.methods.perceptual.network import SPACING
from attgan.methods.pyramid import Pyramid
from attgan.methods.resampling import reduce_image, reduce_stack
from attgan.training import augment, contrasts

_OTHER_CONTRASTS, _THICK_SLICES = 0.22, 0.07  # shares of the views; half of the first get thick slices too
# In the perceptual loss. The maps have an edge in every fold of the cortex, and would outweigh all else.
_MAPS, _CLASSES = 0.5, 0.7


class Layers(NamedTuple):
    """One level of a view. `shown` has "image", and of a brain "sharp" and "soft" tissue maps and "classes"."""

    grid: Grid
    shown: dict[str, Tensor]
    judged: dict[str, Tensor]  # unaltered, by the name of the loss on their squared difference


@dataclass(eq=False)
class View:
    """A scan in a pose and shape of its own. Without `random` it is shown as it is."""

    image: Tensor
    grid: Grid
    kernels: Kernels
    shares: Callable[[Tensor], Tensor] | None  # the perceptual network, for a brain
    labels: Tensor | None = None  # each one as a short code
    random: np.random.Generator | None = None

    @cached_property
    def brain(self) -> Brain | None:
        return self._perceived(self.image)

    @cached_property
    def altered(self) -> tuple[Tensor, Brain | None]:
        """The image that is shown, and what the perceptual network makes of that."""
        image, random, kernels = self.image, self.random, self.kernels
        if random is None:
            return image, self.brain
        other = random.random() < _OTHER_CONTRASTS
        thick = random.random() < (0.5 if other else _THICK_SLICES)
        if other:
            image = self._in_another_contrast(random)
        if thick:
            image = contrasts.thick_slices(image, random, kernels)
        image = augment.alter_intensities(image, random, kernels)
        return image, self._perceived(image)

    @cached_property
    def levels(self) -> list[Layers]:
        image, brain = self.altered
        shown, judged = {"image": image[None]}, {"difference": self.image[None]}
        if brain and self.brain:
            shown["soft"] = brain.with_tissue_maps(image, self.grid, sharp=False)[1:]
            if brain.brightness.is_t1:
                shown["sharp"] = brain.with_tissue_maps(image, self.grid, sharp=True)[1:]
            shown["classes"] = self._classes(brain)
            maps = self.brain.with_tissue_maps(self.image, self.grid, sharp=self.brain.brightness.is_t1)[1:]
            judged["perceptual"] = torch.cat([maps * _MAPS, self._classes(self.brain) * _CLASSES])
        if self.labels is not None:
            judged["label"] = self.labels
        levels = [Layers(self.grid, shown, judged)]
        for level in Pyramid.on_one_grid(image, image, self.grid, self.kernels).levels[-2::-1]:
            finer = levels[0]
            shown, judged = (
                {name: reduce_stack(stack, finer.grid, level.grid, self.kernels) for name, stack in stacks.items()}
                for stacks in (finer.shown, finer.judged)
            )
            levels.insert(0, Layers(level.grid, shown, judged))
        return levels

    def _perceived(self, image: Tensor) -> Brain | None:
        if self.shares is None:
            return None
        grid = self.grid if np.isclose(self.grid.spacing[0], SPACING) else cubic_grid(self.grid, SPACING)
        image = reduce_image(image, self.grid, grid, self.kernels)
        return Brain.of(image, self.shares(image), grid, self.kernels)

    def _classes(self, brain: Brain) -> Tensor:
        return reduce_stack(brain.classes, brain.brightness.grid, self.grid, self.kernels)

    def _in_another_contrast(self, random: np.random.Generator) -> Tensor:
        if not (self.brain and (brightness := self.brain.brightness).is_t1):
            anatomy = self.image.flatten()[::7].sort()[0]
            anatomy = anatomy[anatomy > 0.1 * anatomy[-1]]
            levels = [float(anatomy[int(share * len(anatomy))]) for share in (0.02, 0.35, 0.85)]
            return contrasts.other_contrast(self.image, torch.ones_like(self.image), levels, random)
        inside, _, white = reduce_stack(brightness.stack, brightness.grid, self.grid, self.kernels)
        levels = [brightness.fluid_to_grey / brightness.white_to_grey, 1 / brightness.white_to_grey, 1]
        image = contrasts.other_contrast(self.image / white, augment.widen_mask(inside, self.kernels), levels, random)
        return image.mul_(self.image.mul(20).clamp_(0, 1)).mul_(random.uniform(0.6, 0.95))  # air stays dark
