"""What acts on a field besides the metric: guide landmarks, regions that keep their volume, and the one that may move.

Nothing in an ignored region pulls, so without that its surroundings could squeeze it at no cost.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import Grid, Mapping, Volume, transform_points
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_tensor
from attgan.methods.estimate import Estimate
from attgan.methods.grids import cubic_grid
from attgan.methods.linear.starts import rotation, taking
from attgan.methods.pyramid import Level
from attgan.methods.region import Region
from attgan.methods.resampling import reduce_image
from attgan.transforms.invert import invert_points
from attgan.transforms.jacobian import LEAST_JACOBIAN

_ON_A_LINE, _OFF_THE_LINE = 0.15, 3  # the points' second spread: as a share of the first, and in tolerances
_SLACK = 0.05  # lets landmarks that contradict each other settle in between

_FIRMNESS = 2.0


@dataclass(frozen=True, eq=False)
class Guides:
    """RAS positions. A landmark is taken to be right to within `tolerance` mm."""

    fixed: np.ndarray
    moving: np.ndarray
    tolerance: float
    width: float = 0.07  # of a landmark's pull, as a share of the grid's longest side

    def before_the_bend(self, start: Mapping) -> Guides:
        """The moving landmarks on the image that a start has bent."""
        if start.field is None:
            return self
        origins = invert_points(start, self.moving, transform_points(np.linalg.inv(start.linear), self.moving))
        return replace(self, moving=transform_points(start.linear, origins))

    def fix_the_turn(self) -> bool:
        """Whether they lie so far from one line that their errors cannot turn the image about it."""
        spreads = np.linalg.svd(self.fixed - self.fixed.mean(0), compute_uv=False) / np.sqrt(len(self.fixed))
        return len(spreads) > 2 and bool(spreads[1] > max(_ON_A_LINE * spreads[0], _OFF_THE_LINE * self.tolerance))

    def rigid_fit(self) -> np.ndarray:
        """With the least turn that will do, where the landmarks leave it open."""
        here = self.fixed.mean(0)
        there = self.moving.mean(0)
        left, spreads, right = np.linalg.svd((self.moving - there).T @ (self.fixed - here))
        turn = left @ np.diag([1, 1, np.linalg.det(left @ right)]) @ right
        if not self.fix_the_turn():
            axis = np.cross(right[0], left[:, 0]) * (spreads[0] > self.tolerance**2)
            angle = np.arctan2(np.linalg.norm(axis), right[0] @ left[:, 0])
            turn = rotation(axis * angle / max(float(np.linalg.norm(axis)), 1e-9))
        return taking(here, there, turn)

    def correction_on(self, grid: Grid, linear: np.ndarray, kernels: Kernels) -> Callable[[Tensor], Tensor]:
        """From a field, a smooth change of at most a voxel that brings the landmarks nearer their partners."""
        from scipy.spatial.distance import cdist  # slow to load, and seldom needed

        places = grid.index_of(self.fixed)
        wanted = grid.index_of(transform_points(np.linalg.inv(linear), self.moving)) - places
        width = max(self.width * max(grid.shape), 1.5)
        knots = cubic_grid(grid, max(width / 2, 1) * grid.spacing[0])
        among, to_knots = (
            np.exp(-cdist(points, places, "sqeuclidean") / (2 * width**2))
            for points in (places, grid.index_of(knots.points()).reshape(-1, 3))
        )
        offsets = places.T - np.outer([0, 0, 1], np.arange(len(places)))  # from the voxels of a grid of one row
        spread, probes, targets = (
            to_tensor(array, kernels.device)
            for array in (np.linalg.solve(among + _SLACK * np.eye(len(places)), to_knots.T), offsets, wanted.T)
        )

        def correction(field: Tensor) -> Tensor:
            misses = targets - kernels.sample(field, probes[:, None, None])[:, 0, 0]
            lengths = misses.square().sum(0).sqrt_().add_(1e-6)
            misses *= (lengths - self.tolerance / grid.spacing[0]).clamp_(0, 1) / lengths
            change = torch.mm(misses, spread).view(3, *knots.shape)
            return kernels.resample(change, grid.shape, grid.index_to_index(knots))

        return correction


@dataclass(frozen=True, eq=False)
class Incompressibility:
    """Masks from 0 to 1, on the images' grids."""

    fixed: Volume | None
    moving: Volume | None

    def pressure_on(self, level: Level, start: Estimate) -> Callable[[Tensor], Tensor]:
        """From a field, the force that lowers the squared log Jacobian within the masks."""
        kernels = level.kernels
        ones = torch.ones_like(level.fixed)
        firmness = torch.zeros_like(ones)
        if self.fixed:
            firmness += reduce_image(to_tensor(self.fixed.array, kernels.device), self.fixed.grid, level.grid, kernels)
        if self.moving:
            mask = to_tensor(self.moving.array, kernels.device).nan_to_num()
            mask = reduce_image(mask, self.moving.grid, level.moving_grid, kernels)
            matrix = level.grid.index_to_index(level.moving_grid, start.linear)
            field = start.field_on(level.grid, kernels)
            firmness += kernels.warp(mask, field, matrix).mul_(kernels.inside(level.moving_grid.shape, field, matrix))
        firmness.clamp_(max=1).mul_(_FIRMNESS)

        def pressure(field: Tensor) -> Tensor:
            return kernels.gradient(kernels.jacobian(field).clamp_(min=LEAST_JACOBIAN).log_().mul_(firmness), ones)

        return pressure


class Constraints(NamedTuple):
    guides: Guides | None = None
    held: Incompressibility | None = None
    region: Region | None = None
