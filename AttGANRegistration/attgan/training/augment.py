"""Random changes that make a few scans stand for many."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor

_BLURRED_SHARE = 0.2


def _blur(image: Tensor, sigma: float, kernels: Kernels) -> Tensor:
    return kernels.smooth(image[None], [taps.gaussian(sigma)] * 3)[0]


def widen_mask(mask: Tensor, kernels: Kernels) -> Tensor:
    """Brain extraction tools differ in how much fluid they leave around the brain."""
    return _blur(mask, 1, kernels).mul_(4).clamp_(0, 1)


def random_pose(grid: Grid, random: np.random.Generator) -> np.ndarray:
    """About what an affine alignment leaves over."""
    pose = np.eye(4)
    pose[:3, :3] += random.normal(0, 0.015, (3, 3))
    pose[:3, 3] = grid.centre - pose[:3, :3] @ grid.centre + random.normal(0, 0.5, 3) * grid.spacing
    return pose


def random_bend(grid: Grid, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """A gentle field that makes another shape of the same anatomy."""
    sizes = random.uniform(0, 0.012) * (np.array(grid.shape) - 1)
    return _smooth_noise(sizes, grid.shape, random, kernels)


def _smooth_noise(sigmas: np.ndarray, shape: Sequence[int], random: np.random.Generator, kernels: Kernels) -> Tensor:
    knots = to_tensor(random.normal(0, sigmas[:, None, None, None], (len(sigmas), 4, 4, 4)), kernels.device)
    return kernels.resample(knots, shape, np.diag([*(3 / np.array(shape)), 1]))


def swelling(stripped: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """A field that swells the dark cavities deep in a stripped image, as age does to the ventricles."""
    deep = _blur((stripped > 0.02).float(), 4, kernels) > 0.97
    cavities = _blur((0.45 - stripped).clamp_(min=0) * deep, 2.5, kernels)
    step = kernels.gradient(cavities, torch.ones_like(cavities))
    step *= random.uniform(0.3, 1.0) / step.abs().max().clamp(min=1e-6)
    half = kernels.compose(step, step)
    return kernels.compose(half, half)


def alter_intensities(image: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """Another resolution and contrast, a bias field and noise."""
    if random.random() < _BLURRED_SHARE:
        sigmas = np.full(3, random.uniform(0, 0.6))
        sigmas[random.integers(3)] = random.uniform(0.4, 1.3)  # thick slices
        image = kernels.smooth(image[None], [taps.gaussian(sigma) for sigma in sigmas])[0]
    bias = _smooth_noise(np.array([0.08]), image.shape, random, kernels)[0].exp_()
    noise = to_tensor(random.standard_normal(tuple(image.shape), np.float32), image.device)
    altered = image.clamp(min=0) ** float(np.exp(random.normal(0, 0.2))) * bias
    return (altered + noise * (image > 0.02) * random.uniform(0, 0.025)).clamp_(0, 1)
