"""The generators and two discriminators, and one training step on a batch of pairs.

The first direction registers the second image to the first, and its discriminator knows the first. The published
networks have a generator for each direction, and the default one serves both.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.gan.discriminator import Discriminator
from attgan.methods.gan.loading import COARSE_TO_FINE, PUBLISHED, Architecture
from attgan.methods.pyramid import Pyramid
from attgan.training import losses
from attgan.training.distributed import ProcessGroup
from attgan.training.objectives import CoarseToFine, OnePass, precision
from attgan.training.recipe import Recipe
from attgan.training.sample import Box, Direction, Sample

_DISCRIMINATOR_RATE = 2e-4


def architecture_of(recipe: Recipe) -> Architecture:
    if recipe.preset == "published":
        return Architecture(PUBLISHED, recipe.dimensions, recipe.attention)
    return Architecture(COARSE_TO_FINE, recipe.dimensions, recipe.attention, halfway=True)


class Gan(nn.Module):
    def __init__(self, recipe: Recipe, kernels: Kernels, group: ProcessGroup | None = None) -> None:
        super().__init__()
        self.recipe = recipe
        self.kernels = kernels
        self.group = group or ProcessGroup(kernels.device)
        self.objective = OnePass(recipe, kernels) if recipe.preset == "published" else CoarseToFine(recipe, kernels)
        self.generators = architecture_of(recipe).generators()
        self.discriminators = nn.ModuleList(Discriminator(recipe.dimensions) for _ in range(2))
        self.to(kernels.device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.optimisers = [
            torch.optim.Adam(self.generators.parameters(), recipe.learning_rate, betas=(0.9, 0.99)),
            torch.optim.Adam(self.discriminators.parameters(), _DISCRIMINATOR_RATE, betas=(0.5, 0.99)),
        ]

    def set_learning_rate(self, rate: float) -> None:
        self.optimisers[0].param_groups[0]["lr"] = rate

    def end_warm_up(self) -> None:
        """A second generator starts from what the first has learnt."""
        self.generators[-1].load_state_dict(self.generators[0].state_dict())

    def step(self, samples: Sequence[Sample], random: np.random.Generator, *, warm_up: bool) -> dict[str, float]:
        """The mean losses. A warm-up does without the cycle and the discriminators."""
        self.zero_grad()
        rows = []
        for sample in samples:
            box = sample.random_box(self.objective.box_size, random)
            terms, directions = self.objective.register(self.generators, sample, box, random, warm_up=warm_up)
            if not warm_up:
                terms |= self._play(sample, box, directions, random)
            rows.append({name: term.item() for name, term in terms.items()})
            # Both players take their gradients from the same verdicts, before either moves.
            if (mistakes := terms.pop("discriminator", None)) is not None:
                (mistakes / len(samples)).backward(inputs=list(self.discriminators.parameters()), retain_graph=True)
            weighted = [term * getattr(self.recipe, f"{name}_weight", 1.0) for name, term in terms.items()]
            (torch.stack(weighted).sum() / len(samples)).backward(inputs=list(self.generators.parameters()))
        self.group.average_gradients(self.parameters())
        if nn.utils.clip_grad_norm_(self.generators.parameters(), 0.5).isfinite():
            for optimiser in self.optimisers:
                optimiser.step()
        return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]}

    @torch.no_grad()
    def match(self, sample: Sample) -> float:
        """How well the first generator registers the pair."""
        level = Pyramid.on_one_grid(sample.images[0], sample.images[1], sample.grid, self.kernels).levels[-1]
        return level.match(Estimate(np.eye(4), self.objective.field(self.generators[0], sample), sample.grid))

    def _play(
        self, sample: Sample, box: Box, directions: list[Direction], random: np.random.Generator
    ) -> dict[str, Tensor]:
        cycle = []
        verdicts = []
        for own, other, whole, judge in zip(
            directions, directions[::-1], sample.images, self.discriminators, strict=True
        ):
            # The image, warped by the other side and brought back by its own, as far as that stays in the box.
            image = whole[box].contiguous()
            restored = own.carry(other.warped).where(self._stays_inside(own.field), image)
            cycle.append((restored - image).abs().mean())
            shown = torch.stack([self._reinterpolate(image, random), own.warped, restored])
            with precision(self.recipe, image.device):
                verdicts.append(judge(shown))
        terms = {"cycle": torch.stack(cycle).mean()}
        terms["adversarial"] = torch.stack([losses.adversarial_loss(logits) for logits in verdicts]).mean()
        terms["discriminator"] = torch.stack([losses.discriminator_loss(logits, random) for logits in verdicts]).mean()
        return terms

    def _stays_inside(self, field: Tensor) -> Tensor:
        places = self.kernels.positions(field)
        sizes = field.new_tensor(field.shape[1:])[:, None, None, None]
        return ((places > -0.5) & (places < sizes - 0.5)).all(0)

    def _reinterpolate(self, image: Tensor, random: np.random.Generator) -> Tensor:
        """Shift by part of a voxel, or the blur of interpolation alone would tell real from warped."""
        shift = np.eye(4)
        shift[:3, 3] = random.uniform(-0.5, 0.5, 3)
        return self.kernels.resample(image[None], image.shape, shift)[0]
