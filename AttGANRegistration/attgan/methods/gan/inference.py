"""The generators at work, default and published: their proposal of a field, and their attention maps."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.cine import slice_axis
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.gan.generator import describe
from attgan.methods.gan.loading import Model
from attgan.methods.grids import MOST_VOXELS, cubic_grid
from attgan.methods.layers import cropped, enlarged
from attgan.methods.perceptual.features import Perceived
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.resampling import resample_image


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
    estimate = start
    kernels = levels[0].kernels
    gates = {}
    total = sum(level.fixed.numel() * pass_count(level) for level in levels)
    done = 0
    for level in levels:
        field = estimate.field_on(level.grid, kernels)
        overlap = level.overlap(start.linear, field)
        seen = perceived and perceived.on(level.grid)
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


def slices_grid(grid: Grid, spacing: float, name: str) -> Grid:
    """The same slices, along the first axis, with square pixels of this size."""
    if (across := slice_axis(grid)) is None:
        raise InputError(f"{name} is a volume, and a 2D network needs a single slice or a stack of thick ones")
    order = [across, *(axis for axis in range(3) if axis != across)]
    steps = np.array([1, *(spacing / grid.spacing[order[1:]])])
    sizes = np.ceil((np.array(grid.shape)[order] - 1) / steps - 0.01).astype(int) + 1
    return Grid(tuple(sizes.tolist()), grid.index_to_world[:, [*order, 3]] * [*steps, 1])


def on_slices(scaled: Volume, grid: Grid, kernels: Kernels, linear: np.ndarray | None = None) -> Tensor:
    """The image on a `slices_grid`, without the detail that its pixels cannot hold. What is missing is 0."""
    ratios = np.where(np.array(scaled.grid.shape) > 1, grid.spacing[1] / scaled.grid.spacing, 1)
    blur = [taps.gaussian(sigma) for sigma in 0.4 * np.sqrt(np.maximum(ratios**2 - 1, 0))]
    image = kernels.smooth(to_tensor(np.nan_to_num(scaled.array), kernels.device)[None], blur)
    return kernels.resample(image, grid.shape, grid.index_to_index(scaled.grid, linear))[0]


@torch.no_grad()
def propose_published(
    pyramid: Pyramid, start: Estimate, tick: Tick, *, model: Model, scaled: tuple[Volume, Volume]
) -> Proposal:
    kernels = pyramid.kernels
    by_slice = model.architecture.dimensions == 2
    name = scaled[0].name or "the fixed image"
    grid = (
        slices_grid(scaled[0].grid, model.spacing, name)
        if by_slice
        else cubic_grid(pyramid.levels[-1].grid, model.spacing)
    )
    if math.prod(grid.shape) > MOST_VOXELS:
        raise InputError(f"{name} has over {MOST_VOXELS:,} voxels at this model's {model.spacing:g} mm; crop it")
    if by_slice:
        images = torch.stack([on_slices(scaled[0], grid, kernels), on_slices(scaled[1], grid, kernels, start.linear)])
    else:
        level = pyramid.level_at(model.spacing)
        grid, images = level.grid, torch.stack([level.fixed, level.warp(start.linear, kernels.zero_field(grid.shape))])
    field, attention = model.generators[0](images)
    tick(0.5)
    gates = {model.spacing * 2**depth: Gate(passed, grid, 2**depth) for depth, passed in enumerate(attention)}
    backward = model.generators[1](images.flip(0))[0]
    return Proposal(Estimate(start.linear, field, grid), dict(reversed(gates.items())), backward)


def attention_maps(gates: dict[float, Gate], dimensions: int, grid: Grid, kernels: Kernels) -> dict[str, Volume]:
    """From 0, where a gate stops its skip connection, to 1. Where the generator did not look, they are 0."""
    maps = {}
    for scale, gate in gates.items():
        passed = to_array(cropped(enlarged(gate.passed.float(), dimensions, gate.factor), gate.grid.shape)[0, 0])
        framed = gate.grid.part(np.full(3, -1), np.array(gate.grid.shape) + 1)
        volume = Volume(np.pad(passed, 1), framed, "Attention")
        maps[f"{scale:.3g} mm"] = resample_image(volume, grid, kernels, Mapping(np.eye(4)))
    return maps
