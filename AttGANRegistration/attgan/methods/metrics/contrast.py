"""How the intensities of two images relate, and the translation of one's intensities into the other's."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor

from attgan.geometry import Grid
from attgan.images.metrics import correlation
from attgan.kernels.bridge import constant, to_array
from attgan.methods.estimate import Estimate
from attgan.methods.pyramid import Level

_FEWEST_SAMPLES, _MOST_SAMPLES = 500, 400_000
_BACKGROUND = 0.05
_BINS = 64


@dataclass(frozen=True)
class Relation:
    """How the intensities of two aligned images go together."""

    by_line: float  # their correlation within the anatomy, since the outline agrees in nearly any two contrasts
    by_curve: float  # and there, with one image passed through the curve that best predicts the other

    @classmethod
    def of(cls, finest: Level, estimate: Estimate) -> Relation:
        fixed, warped, overlap = _samples(finest, estimate)
        inner = _within_anatomy(fixed, warped, overlap)
        if np.count_nonzero(inner) < _FEWEST_SAMPLES:
            return cls(0, 0)
        by_curve = max(_predictable(fixed[inner], warped[inner]), _predictable(warped[inner], fixed[inner]))
        return cls(correlation(fixed, warped, inner), by_curve)


def translated(finest: Level, estimate: Estimate) -> Level:
    """The level with one image passed through the curve that best gives it the other's contrast."""
    samples = _samples(finest, estimate)
    fixed, warped, weight, inner = (image.ravel() for image in (*samples, _within_anatomy(*samples)))
    # A curve that turns back has no inverse, so it can be followed only one way: the way in which it shows.
    if _turning(fixed, warped, inner) >= _turning(warped, fixed, inner):
        return replace(finest, fixed=_through(_curve(fixed, warped, weight), finest.fixed, finest))
    return replace(finest, moving=_through(_curve(warped, fixed, weight), finest.moving, finest))


def _turning(given: np.ndarray, wanted: np.ndarray, weight: np.ndarray) -> float:
    """The share of the variance of `wanted` that its curve explains, and no curve that only rises or only falls."""
    from scipy.optimize import isotonic_regression  # slow to load, and seldom needed

    curve = _curve(given, wanted, weight)
    counts = np.bincount(_bins(given), weight, _BINS) + 1e-6
    variance = np.cov(wanted, aweights=weight + 1e-9)
    fits = (isotonic_regression(curve, weights=counts, increasing=rising).x for rising in (True, False))
    return float(min(np.average((curve - fit) ** 2, weights=counts) for fit in fits) / (variance + 1e-9))


def _curve(given: np.ndarray, wanted: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The mean of `wanted` for each bin of `given`."""
    bins = _bins(given)
    counts = np.bincount(bins, weight, _BINS)
    sums = np.bincount(bins, weight * wanted, _BINS)
    seen = np.flatnonzero(counts > 1e-3)
    return np.interp(np.arange(_BINS), seen, sums[seen] / counts[seen]) if seen.size else sums


def _bins(values: np.ndarray) -> np.ndarray:
    return np.rint(values * (_BINS - 1)).astype(np.intp)


def _through(curve: np.ndarray, image: Tensor, level: Level) -> Tensor:
    places = level.kernels.zero_field(image.shape)
    places[2] = image * (_BINS - 1) - torch.arange(image.shape[2], device=image.device)
    return level.kernels.warp(constant(curve, image.device).view(1, 1, -1), places)


def _samples(finest: Level, estimate: Estimate) -> list[np.ndarray]:
    """Every nth voxel of both images and of their overlap. Blurring would hide a curve that turns back."""
    grid, kernels, linear = finest.grid, finest.kernels, estimate.linear
    stride = math.ceil((finest.fixed.numel() / _MOST_SAMPLES) ** (1 / 3))
    some = (slice(None, None, stride),) * 3
    fixed = finest.fixed[some].contiguous()
    sparse = Grid(to_array(fixed).shape, grid.index_to_world @ np.diag([stride] * 3 + [1]))
    field = estimate.field_on(sparse, kernels)
    warped = kernels.warp(finest.moving, field, sparse.index_to_index(finest.moving_grid, linear))
    overlap = finest.moving_coverage.seen_from(sparse, linear, field, kernels).mul_(finest.fixed_known[some])
    return [to_array(image) for image in (fixed, warped, overlap)]


def _within_anatomy(fixed: np.ndarray, warped: np.ndarray, overlap: np.ndarray) -> np.ndarray:
    """Well inside both outlines; or all of the overlap, if little is."""
    bright = np.minimum(ndimage.uniform_filter(fixed, 3), ndimage.uniform_filter(warped, 3)) > _BACKGROUND
    inner = ndimage.minimum_filter(bright & (overlap > 0.5), 5)
    return inner if np.count_nonzero(inner) >= _FEWEST_SAMPLES else overlap > 0.5


def _predictable(given: np.ndarray, wanted: np.ndarray) -> float:
    """The correlation ratio, less what chance alone would give."""
    misses = wanted - _curve(given, wanted, np.ones(given.size))[_bins(given)]
    unexplained = (np.sum(misses**2) / (given.size - _BINS) + 1e-9) / (wanted.var() + 1e-9)
    return math.sqrt(max(1 - unexplained, 0))
