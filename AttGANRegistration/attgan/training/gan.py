"""Two generators and two discriminators, and one training step on a pair of images.

Side 0 registers the second image to the first, and its discriminator knows the first. Side 1 is the other way round.
"""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import torch
from torch import Tensor, nn

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.gan.discriminator import Discriminator
from attgan.methods.gan.features import describe
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.propose import pass_count
from attgan.methods.pair import Level, Pair
from attgan.training import augment, losses
from attgan.training.recipe import Recipe

_DISCRIMINATOR_RATE = 2e-4
_COARSE_WEIGHT = 0.5
_CROP = 40
_LINEAR = np.eye(4)


class _Way(NamedTuple):
    """One side's registration, after its last pass."""

    field: Tensor
    update: Tensor
    warped: Tensor
    losses: dict[str, Tensor]


class Gan(nn.Module):
    def __init__(self, recipe: Recipe, grid: Grid, kernels: Kernels) -> None:
        super().__init__()
        self.recipe, self.grid, self.kernels = recipe, grid, kernels
        self.generators = nn.ModuleList([Generator(), Generator()])
        self.discriminators = nn.ModuleList([Discriminator(), Discriminator()])
        self.to(kernels.device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]
        self.optimisers = [
            torch.optim.Adam(self.generators.parameters(), recipe.learning_rate, betas=(0.9, 0.99)),
            torch.optim.Adam(self.discriminators.parameters(), _DISCRIMINATOR_RATE, betas=(0.5, 0.99)),
        ]

    @property
    def generator(self) -> Generator:
        """The one that registration uses."""
        return cast(Generator, self.generators[0])

    def set_learning_rate(self, rate: float) -> None:
        self.optimisers[0].param_groups[0]["lr"] = rate

    def end_warm_up(self) -> None:
        """The second generator starts from what the first has learnt."""
        self.generators[1].load_state_dict(self.generators[0].state_dict())

    def warm_up_step(self, images: Tensor, random: np.random.Generator) -> dict[str, float]:
        return self._descend(self._register(0, images, random, crop=True).losses)

    def adversarial_step(self, images: Tensor, random: np.random.Generator) -> dict[str, float]:
        ways = [self._register(side, images, random, crop=False) for side in (0, 1)]
        total = {name: (ways[0].losses[name] + ways[1].losses[name]) / 2 for name in ways[0].losses}
        # Each image, warped by the other side and brought back by its own. Torch's warp passes a gradient to the first.
        warp = Kernels(self.kernels.device).warp
        restored = [
            losses.tie_to_update(warp(other.warped, own.field), own.update, self.kernels)
            for own, other in (ways, ways[::-1])
        ]
        total["cycle"] = (torch.stack(restored) - images).abs().mean()

        batches = [torch.stack([self._reinterpolate(images[s], random), ways[s].warped, restored[s]]) for s in (0, 1)]
        with self._precision():
            verdicts = [judge(batch) for judge, batch in zip(self.discriminators, batches, strict=True)]
        total["adversarial"] = torch.stack([losses.adversarial_loss(logits) for logits in verdicts]).mean()
        mistakes = torch.stack([losses.discriminator_loss(logits, random) for logits in verdicts]).mean()

        # Both players take their gradients from the same verdicts, before either moves.
        self.optimisers[1].zero_grad()
        mistakes.backward(inputs=list(self.discriminators.parameters()), retain_graph=True)
        figures = self._descend(total)
        self.optimisers[1].step()
        return {**figures, "discriminator": mistakes.item()}

    def _register(self, side: int, images: Tensor, random: np.random.Generator, crop: bool) -> _Way:
        """`propose`, with a loss after every pass, so that each pass learns to improve on whatever it is handed.

        The generator sees altered intensities but is judged on the clean ones, so it learns to look past them.
        """
        kernels, estimate, clean_images = self.kernels, Estimate(_LINEAR), (images[side], images[1 - side])
        fixed, moving = (augment.alter_intensities(image, random, kernels) for image in clean_images)
        seen_levels = Pair.on_one_grid(fixed, moving, self.grid, kernels).levels
        clean_levels = Pair.on_one_grid(*clean_images, self.grid, kernels).levels
        if crop:  # the finest level takes most of the time, and a part of it teaches nearly as much
            corner = random.integers(0, np.maximum(np.array(self.grid.shape) - _CROP, 0) + 1)
            seen_levels[-1], clean_levels[-1] = _crop(seen_levels[-1], corner), _crop(clean_levels[-1], corner)
        terms: dict[str, Tensor] = {}
        for seen, clean in zip(seen_levels, clean_levels, strict=True):
            field = estimate.field_on(seen.grid, kernels)
            weight = (1 if seen is seen_levels[-1] else _COARSE_WEIGHT) / pass_count(seen)
            for _ in range(pass_count(seen)):
                features = describe(kernels, seen.fixed, seen.warp(_LINEAR, field), field, seen.fixed_known)
                with self._precision():
                    update = self.generators[side](features)
                field = kernels.compose(field, update.detach())
                warped = losses.tie_to_update(clean.warp(_LINEAR, field), update, kernels)
                latest = {
                    "correlation": losses.correlation_loss(clean.fixed, warped, kernels),
                    "difference": (warped - clean.fixed).square().mean(),
                    "bending": losses.bending_loss(field, update, kernels),
                    "volume": losses.volume_loss(field, update, kernels),
                }
                terms = {name: terms.get(name, 0) + weight * loss for name, loss in latest.items()}
            estimate = Estimate(_LINEAR, field, seen.grid)
        return _Way(field, update, warped, terms)

    def _descend(self, terms: dict[str, Tensor]) -> dict[str, float]:
        weighted = [term * getattr(self.recipe, f"{name}_weight", 1.0) for name, term in terms.items()]
        self.optimisers[0].zero_grad()
        torch.stack(weighted).sum().backward(inputs=list(self.generators.parameters()))
        if nn.utils.clip_grad_norm_(self.generators.parameters(), 0.5).isfinite():
            self.optimisers[0].step()
        return {name: term.item() for name, term in terms.items()}

    def _reinterpolate(self, image: Tensor, random: np.random.Generator) -> Tensor:
        """Shift by part of a voxel, or the blur of interpolation alone would tell real from warped."""
        shift = np.eye(4)
        shift[:3, 3] = random.uniform(-0.5, 0.5, 3)
        return self.kernels.resample(image[None], image.shape, shift)[0]

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.kernels.device.type, torch.bfloat16, enabled=self.recipe.bfloat16)


def _crop(level: Level, corner: np.ndarray) -> Level:
    box = tuple(slice(start, start + _CROP) for start in corner.tolist())
    fixed, known = level.fixed[box].contiguous(), level.fixed_known[box].contiguous()
    return replace(level, fixed=fixed, fixed_known=known, grid=level.grid.part(corner, corner + tuple(fixed.shape)))
