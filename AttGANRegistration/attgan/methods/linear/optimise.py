"""Gauss-Newton steps on a rigid or an affine matrix, up the correlation or the mutual information of one level."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from attgan.kernels.bridge import to_array
from attgan.methods.grids import voxel_size
from attgan.methods.linear.starts import known_masses, rotation
from attgan.methods.metrics.mutual_information import JointHistogram
from attgan.methods.pyramid import Level

_STEPS = 25
_SETTLED = 0.02  # voxels moved at the edge of the grid
_SCALE_LIMITS = (0.4, 2.5)
_THINNEST = 10  # voxels
_DAMPING = 1e-4
_AGAINST_STRETCH = 0.5

# Each row is one degree of freedom, as a flattened 3 x 4 change of the matrix.
_ENTRIES = np.eye(12)
_RIGID = np.array([*_ENTRIES[3::4], *(_ENTRIES[4 * a + b] - _ENTRIES[4 * b + a] for a, b in ((1, 2), (2, 0), (0, 1)))])


@dataclass(frozen=True, eq=False)
class _Fit:
    linear: np.ndarray
    warped: Tensor
    weight: Tensor
    score: float
    histogram: JointHistogram | None = None


class Climb:
    """Changes are made in the level's own axes, about its centre, in units of its half width."""

    def __init__(self, level: Level, *, rigid: bool, metric: str, given: np.ndarray) -> None:
        """`metric` is ncc or mi. A stretch counts from that of the `given` start."""
        self.level = level
        self.rigid = rigid
        self.mutual = metric == "mi"
        self.unstretch = np.linalg.inv(given[:3, :3])
        self.still = level.kernels.no_field(level.grid.shape)
        self.radius = max(level.grid.shape) / 2
        index_to_unit = np.diag([1 / self.radius] * 3 + [1])
        index_to_unit[:3, 3] = (1 - np.array(level.grid.shape)) / 2 / self.radius
        self.world_to_unit = index_to_unit @ level.grid.world_to_index
        self.unit_to_world = np.linalg.inv(self.world_to_unit)
        moving_voxel = float(np.prod(voxel_size(level.moving_grid) / level.grid.spacing[0]))
        fixed_mass, moving_mass = (float(image.sum()) for image in known_masses(level))
        self.smaller_mass = max(min(fixed_mass, moving_mass * moving_voxel), 1e-6)

    def __call__(self, *linears: np.ndarray, steps: int = _STEPS) -> np.ndarray:
        """From the best of the matrices. Offering an earlier one undoes the harm of a level too coarse for a slab."""
        fit = max(map(self._evaluate, linears), key=lambda fit: fit.score)
        freedoms = _RIGID if self.rigid else self._affine_freedoms(fit.weight)
        for _ in range(steps):
            change = self._direction(fit, freedoms)
            # Unlike images make the Gauss-Newton step too short, so longer ones are tried while they help.
            best = fit
            length = 0.0
            for stride in (1.0, 2.0, 4.0, 8.0):
                if (trial := self._evaluate(fit.linear @ self._world_change(stride * change))).score <= best.score:
                    break
                best, length = trial, stride
            if not length and self.mutual:  # here it can also be too long
                short = self._evaluate(fit.linear @ self._world_change(change / 3))
                best, length = (short, 1.0) if short.score > best.score else (best, 0.0)
            fit = best
            if length * np.abs(change).max() * self.radius < _SETTLED:
                break
        return fit.linear

    def _affine_freedoms(self, weight: Tensor) -> np.ndarray:
        """No stretch or shear across an overlap that is only a few voxels thick: nothing there could measure it."""
        variances, directions = np.linalg.eigh(_spread_of(weight))
        wide = directions.T[12 * variances > _THINNEST**2]
        return np.kron(np.eye(3), np.vstack([np.pad(wide, ((0, 0), (0, 1))), [0, 0, 0, 1]]))

    def _evaluate(self, linear: np.ndarray) -> _Fit:
        warped = self.level.warp(linear, self.still)
        weight = self.level.overlap(linear, self.still)
        sums = self.level.kernels.pair_products(self.level.fixed, warped, weight)
        spread = _covariance(sums)
        scales = np.linalg.svd(self.unstretch @ linear[:3, :3], compute_uv=False)
        if spread.diagonal().min() < 1e-7 or scales.min() < _SCALE_LIMITS[0] or scales.max() > _SCALE_LIMITS[1]:
            return _Fit(linear, warped, weight, -math.inf)
        # A sliver of overlap correlates well by chance, so less than half of the smaller image counts against a fit.
        coverage = min(2 * sums[0, 1] / self.smaller_mass, 1)
        histogram = JointHistogram(self.level.fixed, warped, weight, self.level.kernels) if self.mutual else None
        match = histogram.as_correlation() if histogram else spread[0, 1] / math.sqrt(spread[0, 0] * spread[1, 1])
        # A stretch must pay for itself, in proportion to what is left unexplained: an exact fit is not biased.
        mismatch = (1 - coverage * match) * math.exp(_AGAINST_STRETCH * np.square(np.log(scales)).sum())
        return _Fit(linear, warped, weight, 1 - mismatch, histogram)

    def _direction(self, fit: _Fit, freedoms: np.ndarray) -> np.ndarray:
        """Regress the fixed image on the warped one and on how that changes with each degree of freedom."""
        target = fit.warped + fit.histogram.better_intensities() if fit.histogram else self.level.fixed
        sums = self.level.kernels.change_products(target, fit.warped, fit.weight, self.radius)
        count = len(freedoms)
        pick = np.zeros((count + 2, 15))
        pick[:count, :12], pick[count:, 12:14] = freedoms, np.eye(2)
        normal = pick @ sums @ pick.T
        normal[range(count), range(count)] += _DAMPING * normal.diagonal()[:count].max()
        solution = np.linalg.lstsq(normal, pick @ sums[:, 14], rcond=1e-12)[0]
        return (solution[:count] @ freedoms).reshape(3, 4) / max(solution[count], 0.1)

    def _world_change(self, change: np.ndarray) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3] += change
        if self.rigid:
            matrix[:3, :3] = rotation(change[(2, 0, 1), (1, 2, 0)])
        return self.unit_to_world @ matrix @ self.world_to_unit


def _covariance(sums: np.ndarray) -> np.ndarray:
    """From the products of images of which the first is all ones."""
    means = sums / max(sums[0, 0], 1e-6)
    return means[1:, 1:] - np.outer(means[0, 1:], means[0, 1:])


def _spread_of(weight: Tensor) -> np.ndarray:
    """The covariance of the voxels' indices."""
    sums = np.zeros((4, 4))
    for summed, kept in enumerate(((2, 3), (1, 3), (1, 2))):
        face = to_array(weight.sum(summed))
        places = np.vstack([np.ones(face.size), *np.indices(face.shape).reshape(2, -1)])
        sums[np.ix_((0, *kept), (0, *kept))] = places * face.ravel() @ places.T
    return _covariance(sums)
