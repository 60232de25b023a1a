"""Two generators and two discriminators, and one training step on a pair of images.

Side 0 registers the second image to the first, and its discriminator knows the first. Side 1 is the other way round.
"""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor, nn

from attgan.geometry import Grid
from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.gan.discriminator import Discriminator
from attgan.methods.gan.features import describe
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.propose import PASSES
from attgan.methods.pair import Pair
from attgan.training import losses
from attgan.training.recipe import Recipe

_DISCRIMINATOR_RATE = 2e-4
_COARSE_WEIGHT = 0.3
_LINEAR = np.eye(4)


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

    def set_learning_rate(self, rate: float) -> None:
        self.optimisers[0].param_groups[0]["lr"] = rate

    def end_warm_up(self) -> None:
        """The second generator starts from what the first has learnt."""
        self.generators[1].load_state_dict(self.generators[0].state_dict())

    def warm_up_step(self, images: Tensor) -> dict[str, float]:
        return self._descend(self._register(0, images)[2])

    def adversarial_step(self, images: Tensor, random: np.random.Generator) -> dict[str, float]:
        fields, warped, terms = zip(*(self._register(side, images) for side in (0, 1)), strict=True)
        total = {name: (terms[0][name] + terms[1][name]) / 2 for name in terms[0]}
        # Each image, warped by the other side and brought back by its own. Both fields get a gradient.
        restored = [Kernels(self.kernels.device).warp(warped[1 - side], fields[side]) for side in (0, 1)]
        total["cycle"] = (torch.stack(restored) - images).abs().mean()

        batches = [torch.stack([self._reinterpolate(images[s], random), warped[s], restored[s]]) for s in (0, 1)]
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

    def _register(self, side: int, images: Tensor) -> tuple[Tensor, Tensor, dict[str, Tensor]]:
        """`propose`, with a loss after each scale. Returns the last field, the warped image and the losses."""
        kernels, estimate = self.kernels, Estimate(_LINEAR)
        levels = Pair.on_one_grid(images[side], images[1 - side], self.grid, kernels).levels
        terms = dict.fromkeys(("correlation", "smoothness", "volume"), images.new_zeros(()))
        for level in levels:
            field, everywhere = estimate.field_on(level.grid, kernels), torch.ones_like(level.fixed)
            updates = []
            for _ in range(PASSES):
                features = describe(kernels, level.fixed, level.warp(_LINEAR, field), field, everywhere)
                with self._precision():
                    updates.append(self.generators[side](features))
                field = kernels.compose(field, updates[-1].detach())
            estimate, moved = Estimate(_LINEAR, field, level.grid), sum(updates[1:], updates[0])
            tied = field + (moved - moved.detach())
            warped = losses.tie_to_field(level.warp(_LINEAR, field), tied, kernels)
            weight = 1 if level is levels[-1] else _COARSE_WEIGHT
            terms["correlation"] = terms["correlation"] + weight * losses.correlation_loss(level.fixed, warped, kernels)
            terms["smoothness"] = terms["smoothness"] + weight * losses.smoothness_loss(tied)
            terms["volume"] = terms["volume"] + weight * losses.volume_loss(tied, kernels)
        return tied, warped, terms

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
