"""The default FCNet: every frame is registered straight to the reference, so nothing can drift around the cycle."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.job import Tick
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.methods.fcnet.axes import along_axes, blur_matrix, spread_over
from attgan.methods.fcnet.control_grids import ControlGrids
from attgan.methods.fcnet.network import LATENT_SIZE, Network
from attgan.methods.fcnet.scene import Scene

FieldOf = Callable[[int], Tensor]
"""From a frame's number to its field on the scene's grid: it takes that frame's points to the reference."""


@dataclass(frozen=True)
class Recipe:
    """Lengths are in working pixels."""

    levels: tuple[tuple[float, int], ...] = ((2, 60), (1, 50))  # the spacing, and the number of steps
    cell: float = 5.5
    rate: float = 4e-3
    stretching: float = 0.001
    bending: float = 0.12
    squeezing: float = 0.001
    detail: float = 0.1  # the weight of the locally normalised image, beside the image itself
    detail_sigma: float = 4
    detail_floor: float = 1e-3
    brightest: float = 0.99
    width: int = 64
    frames_per_step: int = 100
    in_time: float = 0
    across: float = 0
    inner: float = 0.25
    blur: float = 0.5
    gamma: float = 1
    own: int = 0
    decay: float = 0.8
    harmonics: int = 5
    lat: float = 2


SLICES = Recipe()
VOLUMES = Recipe(levels=((4, 40), (2, 50), (1, 15)), cell=4)


@torch.enable_grad()
def fit(scene: Scene, closeness: float, kernels: Kernels, tick: Tick) -> FieldOf:
    recipe, device, others = SLICES if scene.by_slice else VOLUMES, kernels.device, scene.others
    frames, parts, *shape = scene.frames.shape
    grids, stiffness = ControlGrids(scene.region, scene.pixel, recipe.cell, device), 4.0**-closeness
    width = min(recipe.width, 8 * len(others) * parts)  # a wider last layer could say no more
    network = Network(_latents(frames, parts, recipe).to(device), width, sum(grids.sizes), starts_still=True)

    def control_points(chosen: list[int]) -> Tensor:
        features = network.features().unflatten(0, (frames, parts))
        # A sequence is one smooth path through the latents, on which the reference is the place that does not move.
        features = features[chosen] - features[scene.reference] if frames > 2 else features[chosen]
        return grids.points(network.output(features.flatten(0, 1), with_bias=frames == 2)) * (recipe.width / width)

    channels, rounds = _channels(scene, recipe), math.ceil(len(others) / recipe.frames_per_step)
    total, done = sum(steps / spacing ** len(shape) for spacing, steps in recipe.levels), 0.0
    for spacing, steps in recipe.levels:
        places = [spread_over(size, spacing * step) for size, step in zip(shape, scene.pixel, strict=True)]
        sigmas = recipe.blur * np.maximum(spacing * scene.pixel, 1)
        reduce = [blur_matrix(*axis, device) for axis in zip(places, shape, sigmas, strict=True)]
        images, weight = along_axes(channels, reduce), along_axes(scene.weight, reduce)
        batches = [(others[turn::rounds], images[others[turn::rounds]].flatten(0, 1)) for turn in range(rounds)]
        spline = grids.spline(places)
        gather = [matrix.T for matrix in spline]
        for step in range(steps):
            tick(done / total)
            chosen, fixed = batches[step % rounds]
            points = control_points(chosen)
            # The images' share of the gradient comes from a kernel, so autograd never sees a dense field.
            field = along_axes(points.detach() / spacing, spline)
            slope = along_axes(kernels.mismatch_slope(fixed, images[scene.reference], weight, field), gather)
            loss = (points * slope).sum() * spacing ** (len(shape) - 1)
            loss = loss + grids.cost(
                points, stiffness * recipe.stretching, stiffness * recipe.bending, recipe.squeezing
            )
            by = points.unflatten(0, (len(chosen), parts))
            if recipe.across and parts > 1:
                loss = loss + recipe.across * recipe.cell**2 * by.diff(dim=1).square().sum()
            settling = min(2 * (1 - step / steps), 1) if spacing == recipe.levels[-1][0] else 1
            network.descend(loss, recipe.rate * settling, (recipe.decay, 0.99), recipe.inner)
            done += 1 / spacing ** len(shape)

    spline = grids.spline([np.arange(size) for size in shape])
    to_voxels = to_tensor(scene.pixel.reshape(-1, *[1] * len(shape)), device)
    fitted = dict(zip(others, control_points(others).detach().split(parts), strict=True))
    return lambda frame: scene.as_steps(along_axes(fitted[frame] * to_voxels, spline))


def _latents(frames: int, parts: int, recipe: Recipe) -> Tensor:
    """Waves in the phase times waves in the slice's position, so that neighbours start out alike."""
    count = recipe.harmonics if frames > 2 else 1
    order = torch.arange(count)
    phase = 2 * math.pi * torch.arange(frames)[:, None] / frames
    in_time = torch.cos(phase * ((order + 1) // 2) - math.pi / 2 * (order % 2)) / ((order + 1) // 2).clamp(min=1)
    order = torch.arange(math.ceil(LATENT_SIZE / count))
    in_space = torch.cos(math.pi * torch.linspace(0, 1, parts)[:, None] * order) / (1 + order / 4)
    return recipe.lat * (in_time[:, None, None, :] * in_space[:, :, None]).flatten(2).flatten(0, 1)[:, :LATENT_SIZE]


def _channels(scene: Scene, recipe: Recipe) -> Tensor:
    """Each image, scaled by its slice's own brightness, and its detail, shaped [frame, part, 2, *shape]."""
    frames, shape = scene.frames, scene.frames.shape[2:]
    sample = frames.flatten(2)[..., :: max(frames[0, 0].numel() // 4000, 1) | 1]
    brightest = sample.kthvalue(math.ceil(recipe.brightest * sample.shape[-1]))[0]
    brightest = brightest if recipe.own else brightest.mean(0, keepdim=True)
    brightest = brightest.maximum(0.3 * brightest.max()).clamp(min=1e-3)  # an empty slice holds only noise
    images = (frames / brightest.view(*brightest.shape, *[1] * len(shape))).clamp_(max=1).pow_(recipe.gamma)
    sigmas = recipe.detail_sigma * scene.pixel
    blur = [blur_matrix(np.arange(size), size, sigma, frames.device) for size, sigma in zip(shape, sigmas, strict=True)]
    detail = images - along_axes(images, blur)
    detail *= along_axes(detail.square(), blur).add_(recipe.detail_floor).rsqrt_().mul_(recipe.detail)
    return torch.stack([images, detail], 2)
