"""Random changes that make a few scans stand for many."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor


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


def swelling(stripped: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """A field that swells the dark cavities deep in a stripped image, as age does to the ventricles."""
    deep = _blur((stripped > 0.02).float(), 4, kernels) > 0.97
    cavities = _blur((0.45 - stripped).clamp_(min=0) * deep, 2.5, kernels)
    step = kernels.gradient(cavities, torch.ones_like(cavities))
    step *= random.uniform(0.3, 1.0) / step.abs().max().clamp(min=1e-6)
    half = kernels.compose(step, step)
    return kernels.compose(half, half)


def alter_intensities(image: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """Another contrast, a bias field and noise."""
    knots = to_tensor(np.exp(random.normal(0, 0.08, (1, 4, 4, 4))), image.device)
    bias = kernels.resample(knots, image.shape, np.diag([*(3 / np.array(image.shape)), 1]))[0]
    noise = to_tensor(random.standard_normal(tuple(image.shape), np.float32), image.device)
    altered = image.clamp(min=0) ** float(np.exp(random.normal(0, 0.2))) * bias
    return (altered + noise * (image > 0.02) * random.uniform(0, 0.025)).clamp_(0, 1)
