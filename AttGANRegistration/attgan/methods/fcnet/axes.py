"""Blurring, reducing and interpolating as one matrix for each axis, which serves slices and volumes alike."""

from __future__ import annotations

import numpy as np
import torch
from torch import Tensor

from attgan.kernels.bridge import to_tensor
from attgan.kernels.stencils import along_axes


def spread_over(size: int, step: float) -> np.ndarray:
    """At least two places, `step` apart, about the middle of an axis of `size` voxels."""
    count = max(round(size / step), 2)
    return (size - 1) / 2 + step * (np.arange(count) - (count - 1) / 2)


def blur_matrix(places: np.ndarray, size: int, sigma: float, device: torch.device) -> Tensor:
    """Gaussian averages of `size` voxels, taken at these places."""
    distances = np.square((places[:, None] - np.arange(size)) / sigma)
    weights = np.exp((distances.min(1, keepdims=True) - distances) / 2)
    weights[weights < 1e-4] = 0  # subnormal numbers are slow
    return to_tensor(weights / weights.sum(1, keepdims=True), device)


def blurred(images: Tensor, sigma: float) -> Tensor:
    """Of images shaped [image, *shape]."""
    return along_axes(images, [blur_matrix(np.arange(size), size, sigma, images.device) for size in images.shape[1:]])


def knots_over(size: int, cell: float) -> np.ndarray:
    """The places of the control points that a cubic spline needs to cover an axis."""
    count = int(np.ceil(size / cell)) + 3
    return (size - 1) / 2 + cell * (np.arange(count) - (count - 1) / 2)


def spline_matrix(places: np.ndarray, knots: np.ndarray, device: torch.device) -> Tensor:
    """From the values at evenly spaced knots to their cubic B-spline at these places."""
    distance = np.abs(places[:, None] - knots) / (knots[1] - knots[0])
    weights = np.where(distance < 1, 2 / 3 - distance**2 + distance**3 / 2, (2 - distance).clip(0) ** 3 / 6)
    return to_tensor(weights / weights.sum(1, keepdims=True), device)
