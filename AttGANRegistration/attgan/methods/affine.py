"""Rigid and affine alignment: Gauss-Newton steps on the correlation of the overlapping voxels, coarse to fine."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid, transform_points
from attgan.kernels.bridge import to_array
from attgan.methods.estimate import Estimate, Tick
from attgan.methods.grids import voxel_size
from attgan.methods.pair import Level, Pair

_MOST_VOXELS = 1_000_000
_STEPS = 25
_SETTLED = 0.02  # voxels moved at the edge of the grid
_START_ANGLE = math.radians(40)
_CLEARLY_BETTER = 0.01  # so that a symmetric shape is not turned for nothing
_SCALE_LIMITS = (0.4, 2.5)
_DAMPING = 1e-4

# Each row is one degree of freedom, as a flattened 3 x 4 change of the matrix.
_AFFINE = np.eye(12)
_RIGID = np.array([*_AFFINE[3::4], *(_AFFINE[4 * a + b] - _AFFINE[4 * b + a] for a, b in ((1, 2), (2, 0), (0, 1)))])


def align_rigid(pair: Pair, start: Estimate, tick: Tick, *, finish: bool) -> Estimate:
    """Search from several starts on the coarsest level. `finish` goes on to the finer ones."""
    coarsest, *finer = pair.levels_up_to(_MOST_VOXELS)
    search, starts = _Search(coarsest, _RIGID), _starts(coarsest, start.linear)
    best = search.climb(starts[0])
    for done, linear in enumerate(starts[1:], 1):
        tick(done / len(starts))
        if (fit := search.climb(linear)).score > best.score + _CLEARLY_BETTER:
            best = fit
    for level in finer if finish else []:
        best = _Search(level, _RIGID).climb(best.linear)
    return Estimate(best.linear)


def align_affine(pair: Pair, start: Estimate, tick: Tick) -> Estimate:
    linear, levels = start.linear, pair.levels_up_to(_MOST_VOXELS)
    for done, level in enumerate(levels):
        tick(done / len(levels))
        linear = _Search(level, _AFFINE).climb(linear).linear
    return Estimate(linear)


def _centre_of_mass(image: Tensor, grid: Grid) -> np.ndarray:
    profiles = [to_array(image.sum(others)) + 1e-9 for others in ((1, 2), (0, 2), (0, 1))]
    index = [np.average(np.arange(profile.size), weights=profile) for profile in profiles]
    return transform_points(grid.index_to_world, np.array(index))


def _starts(level: Level, given: np.ndarray) -> list[np.ndarray]:
    """As given; with the centres of mass brought together; and from there, turned either way about each axis."""
    source, target = _centre_of_mass(level.fixed, level.grid), _centre_of_mass(level.moving, level.moving_grid)
    turns = [np.eye(3)]
    for axis, direction in enumerate((level.grid.axes / level.grid.spacing).T):
        if np.delete(level.grid.shape, axis).min() > 4:  # a slab only turns within its plane
            turns += [_rotation(direction * angle) for angle in (_START_ANGLE, -_START_ANGLE)]
    starts = [given]
    for turn in turns:
        starts.append(np.eye(4))
        starts[-1][:3] = np.column_stack([turn, target - turn @ source])
    return starts


def _rotation(vector: np.ndarray) -> np.ndarray:
    angle, cross = np.linalg.norm(vector), np.cross(np.eye(3), vector)
    return np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross


@dataclass(frozen=True, eq=False)
class _Fit:
    linear: np.ndarray
    warped: Tensor
    weight: Tensor
    score: float


class _Search:
    """Changes are made in the level's own axes, about its centre, in units of its half width."""

    def __init__(self, level: Level, freedoms: np.ndarray) -> None:
        self.level, self.freedoms = level, freedoms
        self.still = level.kernels.zero_field(level.grid.shape)
        self.radius = max(level.grid.shape) / 2
        index_to_unit = np.diag([1 / self.radius] * 3 + [1])
        index_to_unit[:3, 3] = (1 - np.array(level.grid.shape)) / 2 / self.radius
        self.world_to_unit = index_to_unit @ level.grid.world_to_index
        self.places = torch.cat([level.kernels.positions(self.still, index_to_unit), self.still[:1] + 1]).flatten(1)
        moving_voxel = float(np.prod(voxel_size(level.moving_grid) / level.grid.spacing[0]))
        self.smaller_mass = max(min(float(level.fixed.sum()), float(level.moving.sum()) * moving_voxel), 1e-6)

    def climb(self, linear: np.ndarray) -> _Fit:
        fit = self._evaluate(linear)
        for _ in range(_STEPS):
            change = self._direction(fit)
            # Unlike images make the Gauss-Newton step too short, so longer ones are tried while they help.
            best, length = fit, 0.0
            for stride in (1.0, 2.0, 4.0, 8.0):
                if (trial := self._evaluate(fit.linear @ self._world_change(stride * change))).score <= best.score:
                    break
                best, length = trial, stride
            fit = best
            if length * np.abs(change).max() * self.radius < _SETTLED:
                break
        return fit

    def _evaluate(self, linear: np.ndarray) -> _Fit:
        fixed = self.level.fixed
        warped, weight = self.level.warp(linear, self.still), self.level.overlap(linear, self.still)
        rows = torch.stack([torch.ones_like(fixed), fixed, warped]).flatten(1)
        sums = _gram(rows, weight)
        spread = sums[1:, 1:] - np.outer(sums[0, 1:], sums[0, 1:]) / max(sums[0, 0], 1e-6)
        scales = np.linalg.svd(linear[:3, :3], compute_uv=False)
        if spread.diagonal().min() < 1e-3 or scales.min() < _SCALE_LIMITS[0] or scales.max() > _SCALE_LIMITS[1]:
            return _Fit(linear, warped, weight, -math.inf)
        # A sliver of overlap correlates well by chance, so less than half of the smaller image counts against a fit.
        coverage = min(2 * sums[0, 1] / self.smaller_mass, 1)
        return _Fit(linear, warped, weight, coverage * spread[0, 1] / math.sqrt(spread[0, 0] * spread[1, 1]))

    def _direction(self, fit: _Fit) -> np.ndarray:
        """Regress the fixed image on the warped one and on how that changes with each degree of freedom."""
        slopes = self.level.kernels.gradient(fit.warped, self.places[3].view_as(fit.warped) * self.radius).flatten(1)
        images = torch.stack([fit.warped.flatten(), self.places[3], self.level.fixed.flatten()])
        sums = _gram(torch.cat([(slopes[:, None] * self.places).flatten(0, 1), images]), fit.weight)
        count = len(self.freedoms)
        pick = np.zeros((count + 2, 15))
        pick[:count, :12], pick[count:, 12:14] = self.freedoms, np.eye(2)
        normal = pick @ sums @ pick.T
        normal[range(count), range(count)] += _DAMPING * normal.diagonal()[:count].max()
        solution = np.linalg.lstsq(normal, pick @ sums[:, 14], rcond=1e-12)[0]
        return solution[:count] / max(solution[count], 0.1)

    def _world_change(self, change: np.ndarray) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3] += (change @ self.freedoms).reshape(3, 4)
        if self.freedoms is _RIGID:
            matrix[:3, :3] = _rotation(-change[3:])
        return np.linalg.inv(self.world_to_unit) @ matrix @ self.world_to_unit


def _gram(rows: Tensor, weight: Tensor) -> np.ndarray:
    """Weighted sums of the rows' products. Float32 is too coarse for one long sum, so blocks are added in float64."""
    blocks = rows.view(len(rows), len(weight), -1).transpose(0, 1)
    return to_array((blocks * weight.view(len(weight), 1, -1)) @ blocks.mT).sum(0, np.float64)
