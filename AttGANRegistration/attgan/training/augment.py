"""Random changes that make a few scans stand for many."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid
from attgan.kernels import Kernels, taps
from attgan.kernels.bridge import to_tensor
from attgan.methods.perceptual.network import CLASSES

GENTLE_BEND = 0.012
_BLURRED_SHARE, _SHARPENED_SHARE = 0.15, 0.6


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


def random_bend(grid: Grid, random: np.random.Generator, kernels: Kernels, most: float = GENTLE_BEND) -> Tensor:
    """A field that makes another shape of the same anatomy. It moves by up to about this share of the grid."""
    sizes = random.uniform(0, most) * (np.array(grid.shape) - 1)
    return _smooth_noise(sizes, grid.shape, random, kernels)


def _smooth_noise(sigmas: np.ndarray, shape: Sequence[int], random: np.random.Generator, kernels: Kernels) -> Tensor:
    knots = to_tensor(random.normal(0, sigmas[:, None, None, None], (len(sigmas), 4, 4, 4)), kernels.device)
    return kernels.resample(knots, shape, np.diag([*(3 / np.array(shape)), 1]))


def swelling(ventricles: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """A field that swells these cavities, as age does."""
    halving = np.diag([2.0, 2, 2, 1])
    shape = [(size + 1) // 2 for size in ventricles.shape]
    small = kernels.resample(_blur(ventricles, 0.8, kernels)[None], shape, halving)[0]
    cavities = _blur(small, random.uniform(1.6, 3), kernels)
    field = kernels.gradient(cavities, torch.ones_like(cavities))
    field *= random.uniform(0.15, 0.65) / field.abs().max().clamp(min=1e-6)
    for _ in range(3):
        field = kernels.compose(field, field)
    return kernels.regrid(field, ventricles.shape, np.linalg.inv(halving))


def depth(shares: Tensor, kernels: Kernels) -> Tensor:
    """From each class's share of each voxel, how near it is to white matter or what lies deeper."""
    return _blur(shares[CLASSES.index("white matter") :].sum(0), 1.1, kernels)


def ageing_maps(shares: Tensor, kernels: Kernels) -> Tensor:
    """The ventricles but for the fourth, which hardly swells; the cortex; and its `depth`."""
    share = dict(zip(CLASSES, shares, strict=True))
    hindbrain = _blur(share["brain stem"] + share["cerebellar white matter"], 3, kernels) > 0.1
    return torch.stack([share["ventricles"] * ~hindbrain, share["cortex"], depth(shares, kernels)])


def atrophy(cortex: Tensor, depth: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """The shallowest of the cortex, which gives way to fluid as the sulci widen with age."""
    reach = _smooth_noise(np.array([0.3]), cortex.shape, random, kernels)[0].exp_().mul_(random.uniform(0.08, 0.3))
    return reach.sub_(depth).div_(0.12).clamp_(0, 1).mul_(cortex)


def alter_intensities(image: Tensor, random: np.random.Generator, kernels: Kernels) -> Tensor:
    """Another resolution and contrast, a bias field and noise."""
    if random.random() < _BLURRED_SHARE:
        sigmas = np.full(3, random.uniform(0, 0.6))
        sigmas[random.integers(3)] = random.uniform(0.4, 1.3)  # thick slices
        image = kernels.smooth(image[None], [taps.gaussian(sigma) for sigma in sigmas])[0]
    elif random.random() < _SHARPENED_SHARE:  # as a scan is that was reduced from smaller voxels
        image = image.lerp(_blur(image, 1, kernels), random.uniform(-1, 0))
    bias = _smooth_noise(np.array([0.08]), image.shape, random, kernels)[0].exp_()
    noise = to_tensor(random.standard_normal(tuple(image.shape), np.float32), image.device)
    altered = image.clamp(min=0) ** float(np.exp(random.normal(0, 0.2))) * bias
    return (altered + noise * (image > 0.02) * random.uniform(0, 0.025)).clamp_(0, 1)
