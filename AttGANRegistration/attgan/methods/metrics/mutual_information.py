"""Mutual information of two images in 0..1, from a smoothed joint histogram."""

from __future__ import annotations

import math
from functools import cached_property

import torch
from torch import Tensor

from attgan.kernels import Kernels, taps

_BINS = 64
_PARZEN = taps.gaussian(1.5)
_MOST_SAMPLES = 300_000
_RARE = 1e-3 / _BINS**2  # so that an empty bin has a logarithm


class JointHistogram:
    def __init__(self, fixed: Tensor, warped: Tensor, weight: Tensor, kernels: Kernels) -> None:
        self._fixed = fixed
        self._warped = warped
        self._kernels = kernels
        stride = math.ceil((fixed.numel() / _MOST_SAMPLES) ** (1 / 3))
        counts = kernels.joint_counts(fixed, warped, weight, _BINS, stride)
        # Beyond the ends lie empty bins, or the smoothing would count the background several times over.
        margin = len(_PARZEN) // 2
        padded = torch.nn.functional.pad(counts[None, None], (margin,) * 4)
        joint = kernels.smooth(padded, [(1.0,), _PARZEN, _PARZEN])[0, 0]
        self._joint = joint.div_(joint.sum() + 1e-6).add_(_RARE)
        self._inner = (slice(margin, -margin),) * 2

    @cached_property
    def _surprise(self) -> Tensor:
        joint = self._joint
        return (joint / joint.sum(0) / joint.sum(1, keepdim=True)).log_()

    def as_correlation(self) -> float:
        """The correlation that a normal distribution with this much mutual information would have."""
        return math.sqrt(max(1 - math.exp(-2 * float((self._joint * self._surprise).sum())), 0))

    def better_intensities(self, times: float = 1) -> Tensor:
        """The change to each warped voxel that raises the information, as so many steps of Fisher scoring."""
        slopes = torch.gradient(self._surprise, dim=1)[0] * (_BINS - 1)
        steps = slopes * (times / ((self._joint * slopes.square()).sum() + 1e-6))
        return self._kernels.look_up(steps[self._inner], self._fixed, self._warped)
