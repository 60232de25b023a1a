"""The image pyramid: both images at each scale, and where each is known."""

from __future__ import annotations

import math
from copy import copy
from dataclasses import dataclass

import numpy as np
import torch
from scipy import ndimage
from torch import Tensor
from torch.nn import functional

from attgan.geometry import Grid, Volume
from attgan.kernels import Kernels
from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.reference import VARIANCE_FLOOR
from attgan.kernels.taps import WINDOW
from attgan.methods.estimate import Estimate
from attgan.methods.grids import MOST_VOXELS, cubic_grid, sampling_grid, voxel_size
from attgan.methods.resampling import reduce_image

_MOST_SEARCHED = 200_000  # voxels, for the nearest known one
_BARELY_KNOWN = 0.01

# Warping blurs the moving image about this much. Unless the fixed one is blurred too, edges are squeezed to match.
INTERPOLATION_BLUR = (1 / 16, 14 / 16, 1 / 16)
_COARSEST_SIZE = 16


@dataclass(frozen=True, eq=False)
class Coverage:
    """1 where an image is known, fading to 0 within a voxel of `grid`, however coarse the level that asks."""

    known: Tensor | None  # None if all of it is
    grid: Grid

    @classmethod
    def of(cls, known: Tensor, grid: Grid) -> Coverage:
        return cls(functional.pad(known, (1,) * 6), grid.part(np.full(3, -1), np.array(grid.shape) + 1))

    def seen_from(self, grid: Grid, linear: np.ndarray, field: Tensor, kernels: Kernels) -> Tensor:
        matrix = grid.index_to_index(self.grid, linear)
        if self.known is None:
            return kernels.inside(self.grid.shape, field, matrix)
        return kernels.warp(self.known, field, matrix)


def fill_missing(array: np.ndarray, missing: np.ndarray) -> np.ndarray:
    """Each missing voxel takes the nearest known value, so that the cut makes no edge to be matched."""
    strides = np.ones(3, int)
    while np.prod(array.shape / strides) > _MOST_SEARCHED:  # The longest axis is thinned, which spares thick slices.
        strides[np.argmax(array.shape / strides)] += 1
    some = tuple(slice(None, None, stride) for stride in strides)
    if missing[some].all():
        strides[:], some = 1, (slice(None),) * 3
    nearest = ndimage.distance_transform_edt(missing[some], strides, return_distances=False, return_indices=True)
    filled = array[some][tuple(nearest)]
    if filled.shape == array.shape:
        return filled
    for axis in (2, 1, 0):
        filled = filled.take(np.arange(array.shape[axis]) // strides[axis], axis)
    return np.where(missing, filled, array)


@dataclass(frozen=True, eq=False)
class Level:
    """One scale. The moving image keeps a grid of its own, so a warp interpolates it only once."""

    kernels: Kernels
    fixed: Tensor
    grid: Grid
    moving: Tensor
    moving_grid: Grid
    fixed_known: Tensor
    moving_coverage: Coverage

    @classmethod
    def on_own_grids(cls, fixed: Volume, moving: Volume, kernels: Kernels) -> Level:
        return cls.of(fixed, fixed.grid, moving, moving.grid, kernels)

    @classmethod
    def of(cls, fixed: Volume, grid: Grid, moving: Volume, moving_grid: Grid, kernels: Kernels) -> Level:
        """Each image on the grid that follows it. NaN marks a voxel that is missing."""
        fixed_values, fixed_known = values_and_known(fixed, grid, kernels)
        moving_values, moving_known = values_and_known(moving, moving_grid, kernels)
        coverage = Coverage(None, moving_grid) if moving_known is None else Coverage.of(moving_known, moving_grid)
        fixed_known = _all_known(fixed_values) if fixed_known is None else fixed_known
        return cls(kernels, fixed_values, grid, moving_values, moving_grid, fixed_known, coverage)

    @property
    def spacing(self) -> float:
        """Of a level with cubic voxels, in mm."""
        return float(self.grid.spacing[0])

    def warp(self, linear: np.ndarray, field: Tensor) -> Tensor:
        return self.kernels.warp(self.moving, field, self.grid.index_to_index(self.moving_grid, linear))

    def overlap(self, linear: np.ndarray, field: Tensor) -> Tensor:
        """1 where both images are known, and 0 where a voxel is missing or lands outside the moving image."""
        return self.moving_coverage.seen_from(self.grid, linear, field, self.kernels).mul_(self.fixed_known)

    def match(self, estimate: Estimate) -> float:
        """Squared local correlation where the images overlap, as a share of the fixed image's with itself."""
        field = estimate.field_on(self.grid, self.kernels)
        overlap = self.overlap(estimate.linear, field)
        reached = self.kernels.match(self.fixed, self.warp(estimate.linear, field), WINDOW).mul_(overlap).sum()
        possible = overlap.mul_(self.kernels.match(self.fixed, self.fixed, WINDOW)).sum().clamp(min=1e-6)
        return min(float(reached / possible), 1)

    def gain_over_linear(self, estimate: Estimate) -> float:
        """How much better the field matches than the linear part alone: in local NCC, over the whole grid."""
        fields = estimate.field_on(self.grid, self.kernels), self.kernels.no_field(self.grid.shape)
        # With the offset, nothing outscores equal images.
        with_field, without = (
            self.kernels.match(self.fixed, self.warp(estimate.linear, field), WINDOW, VARIANCE_FLOOR)
            for field in fields
        )
        gain = with_field.sub_(without).mul_(self.overlap(estimate.linear, fields[1]))
        return float(gain.sum()) / gain.numel()

    def reduced(self, spacing: float, finest: Level) -> Level:
        """A coarser level. Its grids are laid over the finest ones, or they would grow at each step."""
        grid = cubic_grid(finest.grid, spacing)
        moving_grid = self.moving_grid
        if voxel_size(moving_grid).min() < spacing:
            moving_grid = cubic_grid(finest.moving_grid, spacing)
        fixed = reduce_image(self.fixed, self.grid, grid, self.kernels)
        whole = not any(self.fixed_known.stride())
        known = _all_known(fixed) if whole else reduce_image(self.fixed_known, self.grid, grid, self.kernels)
        moving = reduce_image(self.moving, self.moving_grid, moving_grid, self.kernels)
        return Level(self.kernels, fixed, grid, moving, moving_grid, known, self.moving_coverage)


class Pyramid:
    """Two images scaled to 0..1. `levels` runs from coarse to fine, halving the spacing each time."""

    def __init__(self, finest: Level) -> None:
        self.kernels = finest.kernels
        self.levels = [finest]
        while np.median(self.levels[0].grid.shape) >= 2 * _COARSEST_SIZE:
            self.levels.insert(0, self.levels[0].reduced(2 * self.levels[0].grid.spacing[0], finest))

    @classmethod
    def from_volumes(
        cls, fixed: Volume, moving: Volume, grid: Grid, kernels: Kernels, most_voxels: int = MOST_VOXELS
    ) -> Pyramid:
        """The pair whose finest level lies on the cubic `grid`."""
        return cls(Level.of(fixed, grid, moving, sampling_grid(moving.grid, grid.spacing[0], most_voxels), kernels))

    @classmethod
    def on_one_grid(cls, fixed: Tensor, moving: Tensor, grid: Grid, kernels: Kernels) -> Pyramid:
        return cls(Level(kernels, fixed, grid, moving, grid, _all_known(fixed), Coverage(None, grid)))

    def level_at(self, spacing: float) -> Level:
        """For a network that knows one voxel size."""
        finest = self.levels[-1]
        source = next((level for level in self.levels if level.grid.spacing[0] < 1.001 * spacing), finest)
        return source if np.isclose(source.grid.spacing[0], spacing, rtol=1e-3) else source.reduced(spacing, finest)

    def level_with(self, voxels: int, moving_voxels: float = math.inf) -> Level:
        """With about so many voxels over the fixed image, and no more than the second count over the moving one."""
        finest = self.levels[-1]
        sizes = [_size_for(finest.grid, voxels), _size_for(finest.moving_grid, moving_voxels)]
        return self.level_at(max(finest.grid.spacing[0], *sizes))

    def up_to(self, voxels: int) -> Pyramid:
        coarse = copy(self)
        coarse.levels = self.levels_up_to(voxels)
        return coarse

    def levels_up_to(self, voxels: int) -> list[Level]:
        """The levels of at most so many voxels, and the coarsest in any case."""
        return [level for level in self.levels if level.fixed.numel() <= voxels] or self.levels[:1]


def _size_for(grid: Grid, voxels: float) -> float:
    """Of cubic voxels that fill the grid so many times. A slice gets twice as many along a side as a cube would."""
    lengths = np.sort(grid.spacing * grid.shape * (np.array(grid.shape) > 1))
    return float(max(np.cbrt(lengths.prod() / voxels), np.sqrt(lengths[1:].prod()) / (2 * np.cbrt(voxels))))


def _all_known(image: Tensor) -> Tensor:
    """Ones that take no memory."""
    return image.new_ones(()).expand_as(image)


def values_and_known(volume: Volume, grid: Grid, kernels: Kernels) -> tuple[Tensor, Tensor | None]:
    """On the grid: the image with its missing voxels filled, and where it is known, or None if all of it is."""

    def on_grid(array: np.ndarray) -> Tensor:
        return reduce_image(to_tensor(array, kernels.device), volume.grid, grid, kernels)

    missing = np.isnan(volume.array)
    if not missing.any():
        return on_grid(volume.array), None
    # It is filled on the grid, which may have far fewer voxels. There, each is the mean of what is known of it.
    known = on_grid(~missing)
    means = on_grid(np.where(missing, np.float32(0), volume.array)).div_(known + 1e-9)
    filled = fill_missing(to_array(means), to_array(known < _BARELY_KNOWN * known.max(), torch.bool))
    return to_tensor(filled, kernels.device), known
