"""The published generators at work: one pass each, on the stacked pair, at the voxel size of their training."""

from __future__ import annotations

import math

import numpy as np
import torch
from torch import Tensor

from attgan.cine import slice_axis
from attgan.errors import InputError
from attgan.geometry import Grid, Volume
from attgan.job import Tick
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.gan.loading import Model
from attgan.methods.gan.propose import Gate, Proposal
from attgan.methods.grids import MOST_VOXELS, cubic_grid
from attgan.methods.pair import Pair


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
    pair: Pair, start: Estimate, tick: Tick, *, model: Model, scaled: tuple[Volume, Volume]
) -> Proposal:
    kernels, by_slice, name = pair.kernels, model.architecture.dimensions == 2, scaled[0].name or "the fixed image"
    grid = (
        slices_grid(scaled[0].grid, model.spacing, name)
        if by_slice
        else cubic_grid(pair.levels[-1].grid, model.spacing)
    )
    if math.prod(grid.shape) > MOST_VOXELS:
        raise InputError(f"{name} has over {MOST_VOXELS:,} voxels at this model's {model.spacing:g} mm; crop it")
    if by_slice:
        images = torch.stack([on_slices(scaled[0], grid, kernels), on_slices(scaled[1], grid, kernels, start.linear)])
    else:
        level = pair.level_at(model.spacing)
        grid, images = level.grid, torch.stack([level.fixed, level.warp(start.linear, kernels.zero_field(grid.shape))])
    field, attention = model.generators[0](images)
    tick(0.5)
    gates = {model.spacing * 2**depth: Gate(passed, grid, 2**depth) for depth, passed in enumerate(attention)}
    backward = model.generators[1](images.flip(0))[0]
    return Proposal(Estimate(start.linear, field, grid), dict(reversed(gates.items())), backward)
