"""The default generator at work: it updates the field a few times at each scale, seeing the pair as warped so far."""

from __future__ import annotations

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from attgan.geometry import Grid
from attgan.job import Tick
from attgan.methods.estimate import Estimate
from attgan.methods.gan.features import describe
from attgan.methods.gan.perceived import Perceived
from attgan.methods.pair import Level


@dataclass(frozen=True, eq=False)
class Gate:
    """An attention map. Each of its voxels covers `factor` voxels of `grid` along each axis of the network."""

    passed: Tensor
    grid: Grid
    factor: int


@dataclass(frozen=True, eq=False)
class Proposal:
    estimate: Estimate
    gates: dict[float, Gate]  # by scale in mm, from coarse to fine
    backward: Tensor | None = None  # the second generator's field, on the estimate's grid


def pass_count(level: Level) -> int:
    """Coarse levels are cheap, and are where large differences get settled."""
    voxels = level.fixed.numel()
    return 8 if voxels < 30_000 else 4 if voxels < 200_000 else 2


@torch.no_grad()
def propose(
    levels: list[Level], start: Estimate, tick: Tick, *, generator: nn.Module, perceived: Perceived | None = None
) -> Proposal:
    estimate, kernels, gates = start, levels[0].kernels, {}
    total, done = sum(level.fixed.numel() * pass_count(level) for level in levels), 0
    for level in levels:
        field = estimate.field_on(level.grid, kernels)
        overlap, seen = level.overlap(start.linear, field), perceived and perceived.on(level.grid)
        for _ in range(pass_count(level)):
            tick(done / total)
            pull = seen.pull(field, overlap) if seen else None
            features = describe(kernels, level.fixed, level.warp(start.linear, field), field, overlap, pull)
            update, passed = generator(features)
            del features  # or two sets of them would be held at once
            field = kernels.compose(field, update.mul_(overlap))
            done += level.fixed.numel()
        estimate = Estimate(start.linear, field, level.grid)
        if passed is not None:
            gates[float(level.grid.spacing[0])] = Gate(passed, level.grid, 2)
    return Proposal(estimate, gates)
