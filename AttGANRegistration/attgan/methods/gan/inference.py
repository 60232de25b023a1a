"""The generators at work, default and published: their proposal of a field, and their attention maps."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from attgan.errors import InputError
from attgan.geometry import Grid, Mapping, Volume
from attgan.images.cine import slice_axis
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_array, to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.halfway import Halfway, Placed, Side, broadened
from attgan.methods.gan.inputs import describe
from attgan.methods.gan.loading import Model
from attgan.methods.grids import MOST_VOXELS, cubic_grid
from attgan.methods.layers import cropped, enlarged, mixed_precision
from attgan.methods.perceptual.features import PerceivedBrains
from attgan.methods.pyramid import Level, Pyramid
from attgan.methods.resampling import resample_image


@dataclass(frozen=True, eq=False)
class AttentionMap:
    """Each of its voxels covers `factor` voxels of `grid` along each axis of the network."""

    weights: Tensor
    grid: Grid
    factor: int
    frame: Halfway | None = None  # where it lies, if not on the fixed image


@dataclass(frozen=True, eq=False)
class Proposal:
    estimate: Estimate
    attention: dict[float, AttentionMap]  # by scale in mm, from coarse to fine
    backward: Tensor | None = None  # the second generator's field, on the estimate's grid


# So many broad passes and then so many close ones, on a level of under so many voxels. Coarse levels are cheap, and
# are where large differences get settled.
_HALFWAY = {30_000: (8, 2), 200_000: (10, 2), 1_200_000: (2, 2), math.inf: (0, 4)}
_ONE_WAY = {30_000: (0, 8), 200_000: (0, 4), math.inf: (0, 2)}  # as such a generator was trained
# A pass falls short of its goal. With these, half as many reach it.
_BROAD_MOMENTUM, _CLOSE_STRIDE = 0.5, 1.25


def _whether_broad(level: Level, generator: Generator) -> list[bool]:
    """Of each pass on this level."""
    passes = _HALFWAY if generator.halfway else _ONE_WAY
    broad, close = next(counts for most, counts in passes.items() if level.fixed.numel() < most)
    return [True] * broad + [False] * close


@torch.no_grad()
def propose(
    levels: list[Level], linear: np.ndarray, tick: Tick, *, generator: Generator, brains: PerceivedBrains | None = None
) -> Iterator[Proposal]:
    """The field so far, after each level."""
    kernels = levels[0].kernels
    fields = Halfway.still(levels[0].grid, kernels)
    attention = {}
    schedule = {level: _whether_broad(level, generator) for level in levels}
    total = sum(level.fixed.numel() * len(schedule[level]) for level in levels)
    done = 0
    for level in levels:
        fields = fields.on(level.grid)
        overlap = _overlap(level, linear, fields)
        sides = _sides(level, linear, brains)
        heading = None
        for broad in schedule[level]:
            tick(done / total)
            shown = describe(fields.seen(*sides), fields, overlap, halfway=generator.halfway)
            with mixed_precision(kernels.device):
                update, weights, _ = generator(shown)
            del shown
            update *= overlap
            if broad:
                heading = update if heading is None else update.add_(heading, alpha=_BROAD_MOMENTUM)
                fields = fields.moved(broadened(heading, kernels), broad=True)
            elif generator.halfway:
                fields = fields.moved(update.mul_(_CLOSE_STRIDE))
            else:
                fields = replace(fields, moving=kernels.compose(fields.moving, update))
            done += level.fixed.numel()
        if weights is not None:
            attention[level.spacing] = AttentionMap(weights, level.grid, 2, fields)
        yield Proposal(Estimate(linear, fields.whole(), level.grid), attention)


def _overlap(level: Level, linear: np.ndarray, fields: Halfway) -> Tensor:
    kernels = level.kernels
    overlap = level.moving_coverage.seen_from(level.grid, linear, fields.moving, kernels)
    overlap *= kernels.inside(level.grid.shape, fields.fixed, np.eye(4))
    return overlap.mul_(kernels.warp(level.fixed_known, fields.fixed))


def _sides(level: Level, linear: np.ndarray, brains: PerceivedBrains | None) -> tuple[Side, Side]:
    images = brains.images[level] if brains else (level.fixed[None], level.moving[None])
    fixed = [Placed(images[0], np.eye(4))]
    moving = [Placed(images[1], level.grid.index_to_index(level.moving_grid, linear))]
    if brains and (classes := brains.classes.get(level.spacing)):
        fixed.append(Placed(classes.fixed, np.eye(4)))
        moving.append(Placed(classes.moving, np.eye(4)))
    first, second = (
        [Placed(level.kernels.for_sampling(stack), matrix) for stack, matrix in it] for it in (fixed, moving)
    )
    return first, second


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
    gates = {model.spacing * 2**depth: AttentionMap(passed, grid, 2**depth) for depth, passed in enumerate(attention)}
    backward = model.generators[1](images.flip(0))[0]
    return Proposal(Estimate(start.linear, field, grid), dict(reversed(gates.items())), backward)


def attention_maps(
    attention: dict[float, AttentionMap], dimensions: int, grid: Grid, kernels: Kernels
) -> dict[str, Volume]:
    """On the fixed image, from 0 to 1. Where the generator did not look, they are 0."""
    maps = {}
    for scale, found in attention.items():
        weights = cropped(enlarged(found.weights.float(), dimensions, found.factor), found.grid.shape)[0, 0]
        if found.frame:
            weights = kernels.warp(weights, found.frame.from_fixed())
        framed = found.grid.part(np.full(3, -1), np.array(found.grid.shape) + 1)
        volume = Volume(np.pad(to_array(weights), 1), framed, "Attention")
        maps[f"{scale:.3g} mm"] = resample_image(volume, grid, kernels, Mapping(np.eye(4)))
    return maps
