"""The generator's stage: it updates the field a few times at each scale, seeing the pair as warped so far."""

from __future__ import annotations

import torch

from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.gan.features import describe
from attgan.methods.gan.generator import Generator
from attgan.methods.pair import Level, Pair

_THINNEST = 16  # slices


def suits(pair: Pair, *slice_counts: int) -> bool:
    """The generator is three-dimensional, and has never seen a single slice or a thin stack."""
    return min(*slice_counts, *pair.levels[-1].grid.shape) >= _THINNEST


def pass_count(level: Level) -> int:
    """Coarse levels are cheap, and are where large differences get settled."""
    voxels = level.fixed.numel()
    return 8 if voxels < 30_000 else 4 if voxels < 200_000 else 2


@torch.no_grad()
def propose(pair: Pair, start: Estimate, tick: Tick, *, generator: Generator, levels: list[Level]) -> Estimate:
    estimate, kernels = start, pair.kernels
    total, done = sum(level.fixed.numel() * pass_count(level) for level in levels), 0
    for level in levels:
        field = estimate.field_on(level.grid, kernels)
        overlap = level.overlap(start.linear, field)
        for _ in range(pass_count(level)):
            tick(done / total)
            features = describe(kernels, level.fixed, level.warp(start.linear, field), field, overlap)
            field = kernels.compose(field, generator(features) * overlap)
            done += level.fixed.numel()
        estimate = Estimate(start.linear, field, level.grid)
    return estimate
