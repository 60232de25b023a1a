"""How each kind of generator registers a training pair, and what it is charged for that.

Side 0 registers the second image to the first, and side 1 the other way round. A generator sees altered intensities
but is judged on the clean ones, so it learns to look past them.
"""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from attgan.job import no_tick
from attgan.kernels import Kernels
from attgan.methods.estimate import Estimate
from attgan.methods.gan.generator import describe
from attgan.methods.gan.inference import pass_count, propose
from attgan.methods.perceptual.features import Perceived
from attgan.methods.perceptual.network import LAYER, load_perception
from attgan.methods.pyramid import Level, Pyramid
from attgan.training import augment, losses
from attgan.training.recipe import Recipe
from attgan.training.sample import Box, Registered, Sample

_COARSE_WEIGHT = 0.5
_BLIND_SHARE = 0.25  # of pairs shown without their features, as any other anatomy will be
_LINEAR = np.eye(4)


def precision(recipe: Recipe, device: torch.device) -> torch.autocast:
    """For the networks alone: fields and losses stay in float32. bfloat16 needs no loss scaling."""
    mixed = recipe.bfloat16 or (device.type == "cuda" and torch.cuda.get_device_capability(device)[0] >= 8)
    return torch.autocast(device.type, torch.bfloat16, enabled=mixed)


class CoarseToFine:
    box_size = 40

    def __init__(self, recipe: Recipe, kernels: Kernels) -> None:
        self.recipe = recipe
        self.kernels = kernels

    def register(
        self, generator: nn.Module, sample: Sample, side: int, box: Box, random: np.random.Generator, *, warm_up: bool
    ) -> Registered:
        """`propose`, with a loss after every pass, so that each pass learns to improve on whatever it is handed."""
        kernels = self.kernels
        estimate = Estimate(_LINEAR)
        images = (sample.images[side], sample.images[1 - side])
        fixed, moving = (augment.alter_intensities(image, random, kernels) for image in images)
        seen_levels = Pyramid.on_one_grid(fixed, moving, sample.grid, kernels).levels
        clean_levels = Pyramid.on_one_grid(*images, sample.grid, kernels).levels
        seen_levels[-1], clean_levels[-1] = _crop(seen_levels[-1], box), _crop(clean_levels[-1], box)
        perceived = self._perceived(sample, side)
        blind = random.random() < _BLIND_SHARE
        terms: dict[str, Tensor] = {}
        for seen, clean in zip(seen_levels, clean_levels, strict=True):
            field = estimate.field_on(seen.grid, kernels)
            known = seen.fixed_known
            finest = seen is seen_levels[-1]
            weight = (1 if finest else _COARSE_WEIGHT) / pass_count(seen)
            features = perceived and perceived.on(seen.grid)
            pull = features.pull(field, known) if features else None
            for _ in range(pass_count(seen)):
                given = describe(kernels, seen.fixed, seen.warp(_LINEAR, field), field, known, None if blind else pull)
                with precision(self.recipe, kernels.device):
                    update = generator(given)[0]
                field = kernels.compose(field, update.detach())
                warped = losses.tie_to_update(clean.warp(_LINEAR, field), update, kernels)
                latest = {
                    "correlation": losses.correlation_loss(clean.fixed, warped, kernels),
                    "difference": (warped - clean.fixed).square().mean(),
                    "bending": losses.bending_loss(field, update, kernels),
                    "volume": losses.volume_loss(field, update, kernels),
                }
                if features:
                    pull = features.pull(field, known)
                    latest["perceptual"] = losses.with_gradient(features.distance(field), update, pull / -known.numel())
                terms |= {name: terms.get(name, 0) + weight * loss for name, loss in latest.items()}
            estimate = Estimate(_LINEAR, field, seen.grid)

        def carry(image: Tensor) -> Tensor:
            return losses.tie_to_update(Kernels(kernels.device).warp(image, field), update, kernels)

        return Registered(field, warped, carry, terms)

    def field(self, generator: nn.Module, sample: Sample) -> Tensor:
        """As a registration would find it."""
        levels = Pyramid.on_one_grid(sample.images[0], sample.images[1], sample.grid, self.kernels).levels
        proposal = propose(
            levels, Estimate(_LINEAR), no_tick, generator=generator, perceived=self._perceived(sample, 0)
        )
        return proposal.estimate.field_on(sample.grid, self.kernels)

    def _perceived(self, sample: Sample, side: int) -> Perceived | None:
        if sample.features is None or sample.features_grid is None:
            return None
        return Perceived(sample.features[side], sample.features[1 - side], sample.features_grid, self.kernels)


class OnePass:
    def __init__(self, recipe: Recipe, kernels: Kernels) -> None:
        self.recipe = recipe
        self.kernels = kernels
        self.box_size = 64 if recipe.dimensions == 3 else 128
        self.perception = load_perception(recipe.dimensions, kernels.device)

    def register(
        self, generator: nn.Module, sample: Sample, side: int, box: Box, random: np.random.Generator, *, warm_up: bool
    ) -> Registered:
        fixed, moving = (sample.images[index][box].contiguous() for index in (side, 1 - side))
        seen = torch.stack([augment.alter_intensities(image, random, self.kernels) for image in (fixed, moving)])
        with precision(self.recipe, fixed.device):
            field = generator(seen)[0]
        differentiable = Kernels(fixed.device)
        carry = partial(differentiable.warp, field=field)
        warped = carry(moving)
        terms = {
            "correlation": losses.correlation_loss(fixed, warped, self.kernels),
            "difference": (warped - fixed).square().mean(),
            "bending": losses.bending_loss(field.detach(), field, self.kernels, composed=False),
            "volume": losses.volume_loss(field.detach(), field, self.kernels),
        }
        if self.recipe.perceptual_weight and not warm_up:
            with precision(self.recipe, fixed.device):
                target, reached = (self.perception(image[None], LAYER) for image in (fixed, warped))
            terms["perceptual"] = (reached - target).square().mean()
        return Registered(field.detach(), warped, carry, terms)

    def field(self, generator: nn.Module, sample: Sample) -> Tensor:
        return generator(sample.images)[0]


def _crop(level: Level, box: Box) -> Level:
    fixed = level.fixed[box].contiguous()
    known = level.fixed_known[box].contiguous()
    corner = np.array([part.start for part in box])
    return replace(level, fixed=fixed, fixed_known=known, grid=level.grid.part(corner, corner + tuple(fixed.shape)))
