"""The default FCNet: every frame is registered straight to the reference, so nothing can drift around the cycle."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.kernels.stencils import along_axes
from attgan.methods.fcnet.axes import blur_matrix, spread_over
from attgan.methods.fcnet.channels import channels_of, scaled_images, steady_contrast
from attgan.methods.fcnet.frames import FrameSeries
from attgan.methods.fcnet.network import LATENT_SIZE, ControlGrids, Network
from attgan.methods.fcnet.recipe import Recipe

FieldOf = Callable[[int], Tensor]
"""From a frame's number to its field on the scene's grid: it takes that frame's points to the reference."""

_WIDTH = 64
_PHASE_WAVES = 5
_DECAYS = (0.8, 0.99)
_INNER_SHARE = 0.25
_DARK = 0.2
_NEARLY_STILL = 0.5  # working pixels


@torch.enable_grad()
def fit(series: FrameSeries, recipe: Recipe, kernels: Kernels, tick: Tick) -> FieldOf:
    device, others, (frames, parts, *shape) = kernels.device, series.others, series.frames.shape
    grids = ControlGrids(series.region, series.pixel, recipe.cell, device)
    width = min(_WIDTH, 8 * len(others) * parts)  # for few images, a wider last layer could say no more
    network = Network(_latents(frames, parts), width, sum(grids.sizes), device, starts_still=True)

    def control_points(chosen: Tensor) -> Tensor:
        features = network.features().unflatten(0, (frames, parts))
        # A sequence is one smooth path through the latents, on which the reference is the place that does not move.
        features = features[chosen] - features[series.reference] if frames > 2 else features[chosen]
        return grids.points(network.output(features.flatten(0, 1) * (_WIDTH / width), with_bias=frames == 2))

    # The frames share the network, so a few of them, spread over the cycle, are enough for a step.
    images = scaled_images(series, recipe)
    empty = (1 - grids.around_points(images[series.reference]) / _DARK).clamp_(min=0)[:, None]
    rounds = math.ceil(len(others) / recipe.frames_per_step)
    # In a long sequence, each frame still gets its turns.
    repeats = recipe.repeats_for_a_pair if frames == 2 else math.ceil(rounds / 5)
    numbers = torch.tensor(others, device=device)  # a list would be sent to a GPU, and waited for, in each step
    batches = [numbers[turn::rounds] for turn in range(rounds)]
    total = sum(repeats * steps / spacing ** len(shape) for spacing, steps in recipe.levels)
    done = 0.0
    for spacing, steps in recipe.levels:
        places = [spread_over(size, spacing * step) for size, step in zip(shape, series.pixel, strict=True)]
        sigmas = recipe.blur * np.maximum(spacing * series.pixel, 1)
        reduce = [blur_matrix(*axis, device) for axis in zip(places, shape, sigmas, strict=True)]
        reference = along_axes(images[series.reference], reduce)
        moving = channels_of(reference, spacing, recipe)
        spline = grids.spline(places)
        fixed = []
        known = []
        for chosen in batches:
            reduced = along_axes(images[chosen].flatten(0, 1), reduce)
            fixed.append(channels_of(reduced, spacing, recipe))
            known.append(along_axes(series.weight, reduce))
            if recipe.contrast_may_change and done:  # on the first level, motion would pass for a change of contrast
                field = along_axes(control_points(chosen).detach() / spacing, spline)
                steady = steady_contrast(reduced, reference, field, recipe)
                known[-1] = (steady.unflatten(0, (-1, parts)) * known[-1]).flatten(0, 1)
        # On a coarse level, a large difference is more likely a large motion.
        easing = recipe.outlier**-2 / (1 if recipe.contrast_may_change else spacing)
        from_cells = kernels.separable(grids.spline_of_cells(places))
        spread = kernels.separable([spline[0] / spacing, *spline[1:]])
        gather = kernels.separable([matrix.T for matrix in spline])
        for step in range(repeats * steps):
            tick(done / total)
            points = control_points(batches[step % rounds])
            # The gradient comes from kernels, so autograd sees only the network and never a dense field.
            slope, sizes = kernels.penalty_slope(points, recipe.cell, recipe.stiffness)
            _add_pull_between_slices(slope, points.detach(), parts, recipe.across_slices)
            if recipe.rest:
                _add_pull_to_rest(slope, points.detach(), recipe.rest * empty)
            # A pixel that covers more of the reference counts for more, or a shrunken cavity would hardly count.
            weight = from_cells(sizes.clamp_(0.2, 5))
            weight.view(-1, *known[step % rounds].shape).mul_(known[step % rounds])
            field = spread(points.detach())
            pulls = kernels.mismatch_slope(fixed[step % rounds], moving, weight, field, easing)
            mismatch = gather(pulls)
            slope.mul_(recipe.cell ** len(shape)).add_(mismatch, alpha=spacing ** (len(shape) - 1))
            settling = min(2 * (1 - step / (repeats * steps)), 1) if spacing == recipe.levels[-1][0] else 1
            network.descend(points.flatten() @ slope.flatten(), recipe.rate * settling, _DECAYS, _INNER_SHARE)
            done += 1 / spacing ** len(shape)

    spline = grids.spline([np.arange(size) for size in shape])
    to_voxels = to_tensor(series.pixel.reshape(-1, *[1] * len(shape)), device)
    fitted = dict(zip(others, control_points(numbers).detach().split(parts), strict=True))
    return lambda frame: series.as_steps(along_axes(fitted[frame] * to_voxels, spline))


def _add_pull_between_slices(slope: Tensor, points: Tensor, parts: int, strength: float) -> None:
    differences = points.unflatten(0, (-1, parts)).diff(dim=1)
    slope = slope.unflatten(0, (-1, parts))
    slope[:, 1:].add_(differences, alpha=2 * strength)
    slope[:, :-1].sub_(differences, alpha=2 * strength)


def _add_pull_to_rest(slope: Tensor, points: Tensor, strengths: Tensor) -> None:
    """In air there is only noise, and nothing else holds the field. A real motion soon breaks free of it."""
    pulls = points / (1 + points.square().sum(1, keepdim=True) / _NEARLY_STILL**2)
    slope.unflatten(0, (-1, len(strengths))).addcmul_(pulls.unflatten(0, (-1, len(strengths))), strengths)


def _latents(frames: int, parts: int) -> Tensor:
    """Waves in the phase times waves in the slice's position, so that neighbours start out alike."""
    order = torch.arange(_PHASE_WAVES if frames > 2 else 1)
    cycles = (order + 1) // 2
    phase = 2 * math.pi * torch.arange(frames)[:, None] / frames
    in_time = torch.cos(phase * cycles - math.pi / 2 * (order % 2)) / cycles.clamp(min=1)
    order = torch.arange(LATENT_SIZE // len(order))
    in_space = torch.cos(math.pi * torch.linspace(0, 1, parts)[:, None] * order) / (1 + order / 4)
    return 1.4 * (in_time[:, None, None, :] * in_space[:, :, None]).reshape(frames * parts, LATENT_SIZE)
