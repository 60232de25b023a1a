"""The torch kernels. They run on every device, and define what the Numba kernels must compute.

An image is [n0, n1, n2] and a stack is [channels, n0, n1, n2]. A field is a stack of three: the displacement along
each array axis, in voxels. Everything is float32 and keeps its edge values beyond its bounds.
"""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels.penalties import Stiffness, penalty
from attgan.kernels.taps import Taps

IDENTITY = np.eye(4)
VARIANCE_FLOOR = 1e-4  # of intensities in 0..1: flat regions then match nothing, where they would match noise
ADAM_DECAYS = (0.7, 0.99)
ADAM_FLOOR = 0.03  # forces far below this are noise, and are not scaled up to a full step
INVERSE_STEPS = 40
INVERSE_TOLERANCE = 0.005  # voxels


class Kernels:
    name = "torch"

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def zero_field(self, shape: Sequence[int]) -> Tensor:
        return torch.zeros(3, *shape, device=self.device)

    def positions(self, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        """Where each voxel lands: matrix @ (index + field)."""
        rows = field.new_tensor(matrix[:3].tolist())[..., None, None, None]
        i, j, k = (torch.arange(size, device=field.device) for size in field.shape[1:])
        moved = field.clone() if matrix is IDENTITY else self.rotate(field, matrix)
        return moved.add_(rows[:, 1] * j[:, None] + rows[:, 2] * k).add_(rows[:, 0] * i[:, None, None] + rows[:, 3])

    def sample(self, stack: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        """The stack's trilinear values at `positions(field, matrix)`. The torch version is differentiable."""
        return _interpolate(stack, self.positions(field, matrix))

    def warp(self, image: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        return self.sample(image[None], field, matrix)[0]

    def resample(self, stack: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """The stack on a grid of `shape`, whose indices `matrix` takes to the stack's."""
        return self.sample(stack, self.zero_field(shape), matrix)

    def regrid(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """`resample` for a field, whose vectors change to the new grid's voxels."""
        return self.resample(self.rotate(field, np.linalg.inv(matrix)), shape, matrix)

    def compose(self, field: Tensor, update: Tensor) -> Tensor:
        """The field that moves by `update` and then by `field`."""
        return self.sample(field, update).add_(update)

    def advect(self, field: Tensor, update: Tensor) -> Tensor:
        """`compose` to first order, for an update under a voxel. It needs no interpolation, so it is far faster."""
        return field + update + sum(update[axis] * _central_difference(field, axis + 1) for axis in range(3))

    def by_update(self, field: Tensor, slope: Tensor) -> Tensor:
        """From a derivative by the field to that by an update which is composed with it."""
        return sum((self.gradient(part, weight) for part, weight in zip(field, slope, strict=True)), slope)

    def smooth(self, stack: Tensor, taps: Sequence[Taps]) -> Tensor:
        """Filter along each array axis with that axis's taps."""
        for axis, weights in enumerate(taps, 1):
            size = stack.shape[axis]
            padded = _pad(stack, axis, len(weights) // 2)
            stack = padded.narrow(axis, 0, size) * weights[0]
            for offset, weight in enumerate(weights[1:], 1):
                stack.add_(padded.narrow(axis, offset, size), alpha=weight)
        return stack

    def gradient(self, image: Tensor, weight: Tensor) -> Tensor:
        """The image's central differences along each axis, times a weight at each voxel."""
        return torch.stack([_central_difference(image, axis) * weight for axis in range(3)])

    def correlation(self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0) -> tuple[Tensor, Tensor]:
        """Squared local correlation at each voxel, and the derivative of its sum by each voxel of `warped`.

        `offset` is added to the covariance. With `VARIANCE_FLOOR`, equal images score 1 everywhere and feel no force.
        """
        moments = torch.stack([fixed, warped, fixed * fixed, warped * warped, fixed * warped])
        fixed_mean, warped_mean, fixed_square, warped_square, product = self.smooth(moments, [window] * 3)
        covariance = product - fixed_mean * warped_mean + offset
        fixed_variance = fixed_square - fixed_mean**2 + VARIANCE_FLOOR
        warped_variance = warped_square - warped_mean**2 + VARIANCE_FLOOR
        pull = covariance / (fixed_variance * warped_variance)
        match = covariance * pull
        hold = match / warped_variance
        terms = self.smooth(torch.stack([pull, hold, pull * fixed_mean - hold * warped_mean]), [window] * 3)
        return match, 2 * (fixed * terms[0] - warped * terms[1] - terms[2])

    def mismatch_slope(self, fixed: Tensor, moving: Tensor, weight: Tensor, field: Tensor) -> Tensor:
        """The derivative, by the field, of the weighted squared differences of a batch of 2D or 3D images.

        `fixed` is [image, channel, *shape], `weight` [image, *shape] and `field` [image, axis, *shape]. `moving` may
        hold fewer images, which are then used in turn.
        """
        turns = (len(fixed) // len(moving), *[1] * (moving.ndim - 1))
        with torch.enable_grad():
            field = field.detach().requires_grad_()
            misses = (warp_batch(moving.repeat(turns), field) - fixed).square() * weight[:, None]
            return torch.autograd.grad(misses.sum(), field)[0]

    def penalty_slope(self, points: Tensor, cell: float, stiffness: Stiffness) -> tuple[Tensor, Tensor]:
        """The derivative of `penalties.penalty` by the control points, and each cell's determinant."""
        with torch.enable_grad():
            points = points.detach().requires_grad_()
            cost, sizes = penalty(points, cell, stiffness)
            return torch.autograd.grad(cost, points)[0], sizes.detach()

    def adam(self, force: Tensor, moments: Tensor, count: int, step: float) -> Tensor:
        """Step number `count` (from 1) of Adam. `moments` is a stack of four, updated in place.

        A voxel's three components share one second moment, so a step does not depend on the grid's orientation.
        """
        first, second = ADAM_DECAYS
        moments[:3].lerp_(force, 1 - first)
        moments[3].lerp_(force.square().sum(0), 1 - second)
        size = (moments[3] / (1 - second**count)).sqrt() + ADAM_FLOOR
        return moments[:3] * (step / (1 - first**count) / size)

    def jacobian(self, field: Tensor) -> Tensor:
        """The determinant at each voxel, from central differences (one-sided at the edges)."""
        columns = [
            torch.gradient(field, dim=axis)[0] if field.shape[axis] > 1 else torch.zeros_like(field)
            for axis in (1, 2, 3)
        ]
        for axis, column in enumerate(columns):
            column[axis] += 1
        return _determinant(*columns)

    def least_determinant(self, field: Tensor) -> Tensor:
        """The least determinant among the eight corners of each cell. A single slice counts as a slab."""
        field = as_slab(field)
        cells = [size - 1 for size in field.shape[1:]]
        edges = [field.diff(dim=axis) for axis in (1, 2, 3)]
        for axis, edge in enumerate(edges):
            edge[axis] += 1
        least = field.new_full(cells, torch.inf)
        for corner in itertools.product((0, 1), repeat=3):
            i, j, k = (slice(start, start + count) for start, count in zip(corner, cells, strict=True))
            least = least.minimum(_determinant(edges[0][:, :, j, k], edges[1][:, i, :, k], edges[2][:, i, j, :]))
        return least

    def invert(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """The field v on a grid of `shape` with x + field(x) = matrix @ y at x = matrix @ (y + v(y)).

        Each voxel takes Newton steps from the best point so far, and halves its step when one does not help.
        """
        target = self.positions(self.zero_field(shape), matrix)
        best = target - _interpolate(field, target)
        miss = target - best - _interpolate(field, best)
        stride = torch.ones_like(target[0])
        for _ in range(INVERSE_STEPS):
            trial = best + stride * _newton_step(field, best, miss)
            trial_miss = target - trial - _interpolate(field, trial)
            better = trial_miss.square().sum(0) < miss.square().sum(0)
            best, miss = trial.where(better, best), trial_miss.where(better, miss)
            stride = torch.where(better, 1.0, stride / 2)
        return self.rotate(best - target, np.linalg.inv(matrix))

    def rotate(self, field: Tensor, matrix: np.ndarray) -> Tensor:
        """Each vector times the matrix's linear part: the same field in another grid's voxels."""
        columns = field.new_tensor(matrix[:3, :3].T.tolist())[..., None, None, None]
        return (columns[0] * field[0]).addcmul_(columns[1], field[1]).addcmul_(columns[2], field[2])


def as_slab(field: Tensor) -> Tensor:
    """A single slice, doubled so that it has cells."""
    return field.expand(3, *(max(size, 2) for size in field.shape[1:]))


def warp_batch(images: Tensor, field: Tensor) -> Tensor:
    """Differentiable, for 2D or 3D images [image, channel, *shape] and their fields [image, axis, *shape]."""
    shape = field.shape[2:]
    indices = torch.meshgrid(*(torch.arange(size, device=field.device) for size in shape), indexing="ij")
    normalised = [(2 * (field[:, axis] + indices[axis]) + 1) / size - 1 for axis, size in enumerate(shape)]
    return functional.grid_sample(images, torch.stack(normalised[::-1], -1), padding_mode="border", align_corners=False)


def _interpolate(stack: Tensor, positions: Tensor) -> Tensor:
    normalised = [(2 * positions[axis] + 1) / stack.shape[axis + 1] - 1 for axis in (2, 1, 0)]
    grid = torch.stack(normalised, -1)[None]
    return functional.grid_sample(stack[None], grid, padding_mode="border", align_corners=False)[0]


def _pad(tensor: Tensor, axis: int, width: int) -> Tensor:
    first, last = tensor.narrow(axis, 0, 1), tensor.narrow(axis, -1, 1)
    return torch.cat([first] * width + [tensor] + [last] * width, axis)


def _central_difference(image: Tensor, axis: int) -> Tensor:
    padded, size = _pad(image, axis, 1), image.shape[axis]
    return (padded.narrow(axis, 2, size) - padded.narrow(axis, 0, size)) / 2


def _cross(a: Tensor, b: Tensor) -> Tensor:
    return torch.stack([a[i - 2] * b[i - 1] - a[i - 1] * b[i - 2] for i in range(3)])


def _determinant(a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return (a * _cross(b, c)).sum(0)


def _newton_step(field: Tensor, at: Tensor, miss: Tensor) -> Tensor:
    """Solve for the move that undoes `miss`, by Cramer's rule. Where the map is folded, move by the miss itself."""
    columns = []
    for axis in range(3):
        below, above = at.clone(), at.clone()
        below[axis] = at[axis].floor()
        above[axis] = below[axis] + 1
        columns.append(_interpolate(field, above) - _interpolate(field, below))
        columns[axis][axis] += 1
    a, b, c = columns
    volume = _determinant(a, b, c)
    step = torch.stack([_determinant(miss, b, c), _determinant(a, miss, c), _determinant(a, b, miss)]) / volume
    return step.where(volume > 0.01, miss)
