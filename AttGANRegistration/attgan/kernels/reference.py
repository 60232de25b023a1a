"""The torch kernels. They run on every device, and define what the Numba kernels must compute.

An image is [n0, n1, n2] and a stack is [channels, n0, n1, n2]. A field is a stack of three: the displacement along
each array axis, in voxels. Everything is float32 and keeps its edge values beyond its bounds.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from attgan.kernels import newton, nudging
from attgan.kernels.bridge import constant, to_array
from attgan.kernels.penalties import Stiffness, penalty
from attgan.kernels.stencils import along_axes, determinant, interpolate, shifted
from attgan.kernels.taps import CENTRAL, Taps
from attgan.transforms.jacobian import LEAST_JACOBIAN

IDENTITY = np.eye(4)
VARIANCE_FLOOR = 1e-4  # of intensities in 0..1: flat regions then match nothing, where they would match noise
ADAM_DECAYS = (0.7, 0.99)
ADAM_FLOOR = 0.03  # forces far below this are noise, and are not scaled up to a full step
SMALL_MISMATCH = 0.1
INVERSE_STEPS = 40
INVERSE_TOLERANCE = 0.005  # voxels
_SLAB_ON_A_CPU, _SLAB_ON_A_GPU = 600_000, 10_000_000  # values
FREE_CHANGE = 2.5  # the factor in volume at which the barrier begins

Sampled = tuple[Tensor, Tensor, np.ndarray]
"""The arguments of `Kernels.sample`."""


class ForceTerms(NamedTuple):
    window: Taps | None  # of the correlation, if there is any
    stiffness: float
    floor: float = VARIANCE_FLOOR  # under a higher one, only clear edges correlate, and no faint texture
    barrier: float = 0.0  # its firmness against extreme changes of volume


class Kernels:
    name = "torch"

    def __init__(self, device: torch.device) -> None:
        self.device = device

    def on_host(self) -> Kernels:
        """The kernels for a part of the work that is done on the CPU."""
        return self if self.device.type == "cpu" else Kernels(torch.device("cpu"))

    def announcing_compilation(self, announce: Callable[[], None]) -> AbstractContextManager[None]:
        """While this lasts, `announce` is called when a kernel has to be compiled. These never have to."""
        return nullcontext()

    def compile_ahead(self) -> None:
        """Start on what a pair's registration will have to compile."""

    def assist_numpy(self) -> None:
        """From now on, let compiled loops stand in for the functions of `system.twins`. These kernels have none."""

    def reusing_memory(self) -> AbstractContextManager[None]:
        """For a loop whose steps make results of the same sizes. On a GPU, torch reuses memory by itself."""
        return nullcontext()

    def replayed(self, step: Callable[..., Tensor]) -> Callable[..., Tensor]:
        """The step of a loop, which a GPU may record once and replay. It takes a tensor, and more of them or numbers.

        The shapes stay the same, and a number may arrive as a tensor. The step leaves its arguments as they are, asks
        the device for no value, and changes nothing but tensors, in place. A GPU keeps only its latest constants, so
        if the step takes a matrix or taps, the loop calls no other kernels between steps.
        """
        return step

    def zero_field(self, shape: Sequence[int]) -> Tensor:
        return torch.zeros(3, *shape, device=self.device)

    def no_field(self, shape: Sequence[int]) -> Tensor:
        """A zero field that takes no memory, and so cannot be written to."""
        return torch.zeros(3, 1, 1, 1, device=self.device).expand(3, *shape)

    def positions(self, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        """Where each voxel lands: matrix @ (index + field)."""
        rows = constant(matrix[:3], field.device)[..., None, None, None]
        i, j, k = (torch.arange(size, device=field.device) for size in field.shape[1:])
        moved = field.clone() if matrix is IDENTITY else self.rotate(field, matrix)
        return moved.add_(rows[:, 1] * j[:, None] + rows[:, 2] * k).add_(rows[:, 0] * i[:, None, None] + rows[:, 3])

    def sample(self, stack: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        """The stack's trilinear values at `positions(field, matrix)`. The torch version is differentiable."""
        return interpolate(stack, self.positions(field, matrix))

    def sample_together(self, parts: Sequence[Sampled]) -> Tensor:
        """One stack with the `sample` of each. Their fields lie on one grid."""
        return torch.cat([self.sample(*part) for part in parts])

    def for_sampling(self, stack: Tensor) -> Tensor:
        """The same values, in whatever layout is quickest to `sample` many times."""
        return stack

    def warp(self, image: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        return self.sample(image[None], field, matrix)[0]

    def resample(self, stack: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """The stack on a grid of `shape`, whose indices `matrix` takes to the stack's."""
        return self.sample(stack, self.no_field(shape), matrix)

    def inside(self, size: Sequence[int], field: Tensor, matrix: np.ndarray) -> Tensor:
        """1 where a voxel lands within a grid of `size`, fading to 0 over the next voxel."""
        a, b, c = (
            torch.minimum(along + 1, count - along).clamp_(0, 1)
            for along, count in zip(self.positions(field, matrix), size, strict=True)
        )
        return a.mul_(b).mul_(c)

    def nearest(self, size: Sequence[int], field: Tensor, matrix: np.ndarray) -> np.ndarray:
        """The flat index of the voxel where each lands in a grid of `size`, or -1 outside it."""
        places = self.positions(field, matrix).add_(0.5).floor_()
        flat = torch.zeros_like(places[0], dtype=torch.int32)
        found = torch.ones_like(places[0], dtype=torch.bool)
        for along, count in zip(places, size, strict=True):
            found &= (along >= 0) & (along < count)
            flat.mul_(count).add_(along.int())
        return to_array(flat.masked_fill_(~found, -1).view(torch.float32)).view(np.int32)

    def regrid(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """`resample` for a field, whose vectors change to the new grid's voxels."""
        if math.prod(shape) < field[0].numel():
            return self.rotate(self.resample(field, shape, matrix), np.linalg.inv(matrix))
        return self.resample(self.rotate(field, np.linalg.inv(matrix)), shape, matrix)

    def compose(self, field: Tensor, update: Tensor) -> Tensor:
        """The field that moves by `update` and then by `field`."""
        return self.sample(field, update).add_(update)

    def advect(self, field: Tensor, update: Tensor) -> Tensor:
        """`compose` to first order, for an update under a voxel. It needs no interpolation, so it is far faster."""
        moved = field + update
        for axis, along in enumerate(update):
            moved.addcmul_(along, self.filter_along(field, axis, CENTRAL))
        return moved

    def by_update(self, field: Tensor, slope: Tensor) -> Tensor:
        """From a derivative by the field to that by an update which is composed with it."""
        return sum((self.gradient(part, weight) for part, weight in zip(field, slope, strict=True)), slope)

    def smooth(self, stack: Tensor, taps: Sequence[Taps]) -> Tensor:
        """Filter along each array axis with that axis's taps."""
        for axis, weights in enumerate(taps):
            stack = self.filter_along(stack, axis, tuple(weights))
        return stack

    def filter_along(self, stack: Tensor, axis: int, weights: Taps) -> Tensor:
        radius = len(weights) // 2
        filtered = (stack * weights[radius]).contiguous()
        rows, sums = (it.movedim(axis + 1, 0) for it in (stack, filtered))
        for reach in range(1, radius + 1):
            before, after = weights[radius - reach], weights[radius + reach]
            sums[reach:].add_(rows[:-reach], alpha=before)
            sums[:reach].add_(rows[:1], alpha=before)
            sums[:-reach].add_(rows[reach:], alpha=after)
            sums[-reach:].add_(rows[-1:], alpha=after)
        return filtered

    def gradient(self, image: Tensor, weight: Tensor) -> Tensor:
        """The image's central differences along each axis, times a weight at each voxel."""
        return torch.cat([self.filter_along(image[None], axis, CENTRAL) for axis in range(3)]).mul_(weight)

    def halved(self, first: Tensor, second: Tensor) -> Tensor:
        """The product of two images at every second voxel, each with its share of the voxels around it."""
        return self.smooth((first * second)[None], [(0.25, 0.5, 0.25)] * 3)[0, ::2, ::2, ::2].contiguous()

    def separable(self, matrices: Sequence[Tensor]) -> Callable[[Tensor], Tensor]:
        """`along_axes` with these matrices, for a loop that has many steps."""
        return partial(along_axes, matrices=matrices)

    def difference_pull(self, first: Tensor, second: Tensor, weight: Tensor) -> Tensor:
        """How an update that moves both stacks lowers the weighted sum of their squared differences."""
        pull = self.zero_field(weight.shape)
        for a, b in zip(first, second, strict=True):
            pull += self.gradient(a + b, (a - b).mul_(weight))
        return pull

    def direction(self, force: Tensor, faint: float) -> tuple[Tensor, Tensor]:
        """The force, in place, with a length near 1 where it is far above `faint`; and a stack of its log strength."""
        strength = force.square().sum(0, keepdim=True).add_(faint**2).sqrt_()
        return force.div_(strength), strength.div_(faint).log_()

    def enlarge(self, stack: Tensor, shape: Sequence[int]) -> Tensor:
        """On voxels half as large, as far as `shape` goes."""
        a, b, c = shape
        batch = stack[None].contiguous(memory_format=torch.channels_last_3d)
        return functional.interpolate(batch, scale_factor=2, mode="trilinear")[0, :, :a, :b, :c].contiguous()

    def patches(self, parts: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
        """A convolution of size and stride 2 over these batches' channels, padded so that it can be halved again.

        `weight` and `bias` are stacks of several layers' own. The result is a batch with each layer for each image.
        It goes slab by slab, so that joining the channels happens in the cache.
        """
        most = _SLAB_ON_A_CPU if weight.device.type == "cpu" else _SLAB_ON_A_GPU
        planes = 4 * max(most // (4 * sum(part[:, :, 0].numel() for part in parts)), 1)
        outputs = []
        for slab in zip(*(part.split(planes, 2) for part in parts), strict=True):
            margins = [margin for size in reversed(slab[0].shape[2:]) for margin in (0, -size % 4)]
            output = functional.conv3d(
                functional.pad(torch.cat(slab, 1), margins), weight.flatten(0, 1), bias.flatten(), 2
            )
            outputs.append(output.unflatten(1, bias.shape).movedim(2, -1))
        return torch.cat(outputs, 2).flatten(0, 1).movedim(-1, 1)

    def correlation(
        self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0, floor: float = VARIANCE_FLOOR
    ) -> tuple[Tensor, Tensor]:
        """Squared local correlation at each voxel, and the derivative of its sum by each voxel of `warped`.

        `offset` is added to the covariance. At the variances' `floor`, equal images score 1 and feel no force.
        """
        moments = torch.stack([fixed, warped, fixed * fixed, warped * warped, fixed * warped])
        fixed_mean, warped_mean, fixed_square, warped_square, product = self.smooth(moments, [window] * 3)
        covariance = product.addcmul(fixed_mean, warped_mean, value=-1).add_(offset)
        fixed_variance = fixed_square.addcmul(fixed_mean, fixed_mean, value=-1).add_(floor)
        warped_variance = warped_square.addcmul(warped_mean, warped_mean, value=-1).add_(floor)
        pull = covariance / (fixed_variance * warped_variance)
        match = covariance * pull
        hold = match / warped_variance
        terms = self.smooth(torch.stack([pull, hold, pull * fixed_mean - hold * warped_mean]), [window] * 3)
        return match, 2 * (fixed * terms[0] - warped * terms[1] - terms[2])

    def match(self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0) -> Tensor:
        """`correlation` without its derivative."""
        return self.correlation(fixed, warped, window, offset)[0]

    def force(
        self, fixed: Tensor, warped: Tensor, field: Tensor, weight: Tensor, terms: ForceTerms, more: Tensor | None
    ) -> Tensor:
        """What moves a field. The first channels of the stacks pull by correlation, any others by their difference.

        `more` is another metric's slope by each voxel of the first warped channel.
        """
        slope = torch.zeros_like(weight) if more is None else more
        if terms.window:
            # Without the offset, correlation rewards steepening a smooth ramp, and images that are aligned drift apart.
            match, own = self.correlation(fixed[0], warped[0], terms.window, terms.floor, terms.floor)
            # Where the match is all but perfect, what is left is mostly interpolation's blur, and should move nothing.
            slope = slope.addcmul(own, match.neg_().add_(1).div_(SMALL_MISMATCH).clamp_(0, 1))
        force = self.gradient(warped[0], slope * weight)
        for target, image in zip(fixed[1:], warped[1:], strict=True):
            force += self.gradient(image, (target - image).mul_(weight))
        sizes = self.jacobian(field)
        if terms.barrier:
            force += self.gradient(_barrier(sizes), torch.full_like(weight, terms.barrier))
        # A pressure that evens out volume change: without it, a sulcus that only one brain has is crushed flat.
        return force.add_(self.gradient(sizes.clamp_(min=LEAST_JACOBIAN).log_(), weight * terms.stiffness))

    def advance(self, field: Tensor, force: Tensor, taps: Taps, moments: Tensor, count: int, step: float) -> Tensor:
        """The field after one step of `adam` along the smoothed force."""
        return self.advect(field, self.adam(self.smooth(force, [taps] * 3), moments, count, step))

    def pair_products(self, fixed: Tensor, warped: Tensor, weight: Tensor) -> np.ndarray:
        """The weighted sums of the products of 1, `fixed` and `warped` with each other."""
        return _products(torch.stack([torch.ones_like(fixed), fixed, warped]), weight)

    def change_products(self, fixed: Tensor, warped: Tensor, weight: Tensor, radius: float) -> np.ndarray:
        """The same for 15 images: how `warped` changes with each entry of a 3 x 4 matrix, `warped`, 1 and `fixed`.

        The matrix works about the grid's centre, in units of `radius` voxels.
        """
        centred = np.eye(4)
        ones = torch.ones_like(fixed)
        centred[:3, 3] = (1 - np.array(fixed.shape)) / 2
        places = torch.cat([self.positions(self.no_field(fixed.shape), centred), radius * ones[None]])
        changes = (self.gradient(warped, ones)[:, None] * places).flatten(0, 1)
        return _products(torch.cat([changes, torch.stack([warped, ones, fixed])]), weight)

    def mismatch_slope(self, fixed: Tensor, moving: Tensor, weight: Tensor, field: Tensor, easing: float = 0) -> Tensor:
        """The derivative, by the field, of the weighted squared differences of a batch of 2D or 3D images.

        `fixed` is [image, channel, *shape], `weight` [image, *shape] and `field` [image, axis, *shape]. `moving` may
        hold fewer images, which are then used in turn. With `easing`, a square s costs log(1 + easing s) / easing.
        """
        turns = (len(fixed) // len(moving), *[1] * (moving.ndim - 1))
        with torch.enable_grad():
            field = field.detach().requires_grad_()
            misses = (warp_batch(moving.repeat(turns), field) - fixed).square()
            costs = torch.log1p(easing * misses) / easing if easing else misses
            return torch.autograd.grad((costs * weight[:, None]).sum(), field)[0]

    def shift_distances(self, first: Tensor, second: Tensor, reach: Sequence[int]) -> Tensor:
        """[shift, *shape]: the summed squared differences of two stacks, at each of `shifted(second, reach)`."""
        views = shifted(second, reach)
        rows = [(row - first[:, None]).square_().sum(0) for plane in views.unbind(1) for row in plane.unbind(1)]
        return torch.cat(rows)

    def cheapest_shifts(self, costs: Tensor, reach: Sequence[int], wanted: Tensor, coupling: float) -> Tensor:
        """The field of each voxel's least cost [shift, *shape], plus `coupling` times its squared miss of `wanted`."""
        steps = [torch.arange(-it, it + 1.0, device=costs.device) for it in reach]
        prices = [
            (along[:, None] - part.flatten()).square_().mul_(coupling)
            for along, part in zip(steps, wanted, strict=True)
        ]
        places = _cheapest(costs.view(*map(len, steps), -1), prices)
        return torch.stack([along.index_select(0, it) for along, it in zip(steps, places, strict=True)]).view_as(wanted)

    def joint_counts(self, fixed: Tensor, warped: Tensor, weight: Tensor, bins: int, stride: int) -> Tensor:
        """[bin, bin]: the weighted histogram of two images in 0..1, over every `stride`-th voxel along each axis."""
        some = (slice(None, None, stride),) * 3
        places = _bins(fixed[some], warped[some], bins)
        return fixed.new_zeros(bins**2).index_add_(0, places, weight[some].flatten()).view(bins, bins)

    def look_up(self, table: Tensor, fixed: Tensor, warped: Tensor) -> Tensor:
        """At each voxel, the entry of its bin in a table like that of `joint_counts`."""
        return table.flatten().index_select(0, _bins(fixed, warped, len(table))).view(fixed.shape)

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
        size = (moments[3] / (1 - _power(second, count))).sqrt() + ADAM_FLOOR
        return moments[:3] * size.reciprocal_().mul_(step / (1 - _power(first, count)))

    def jacobian(self, field: Tensor) -> Tensor:
        """The determinant at each voxel, from central differences (one-sided at the edges)."""
        columns = [
            torch.gradient(field, dim=axis)[0] if field.shape[axis] > 1 else torch.zeros_like(field)
            for axis in (1, 2, 3)
        ]
        for axis, column in enumerate(columns):
            column[axis] += 1
        return determinant(*columns)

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
            least.clamp_max_(determinant(edges[0][:, :, j, k], edges[1][:, i, :, k], edges[2][:, i, j, :]))
        return least

    def nudge_open(
        self, field: Tensor, least: Tensor, floor: float, moved: Tensor, on_round: Callable[[], None]
    ) -> None:
        """Opens the cells whose `least` determinant is below `floor`, unless some resist.

        The field is contiguous and changed in place. Each voxel that moves is set in the mask `moved`.
        """
        nudging.nudge_open(field, least, floor, moved, on_round)

    def invert(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        """The field v on a grid of `shape` with x + field(x) = matrix @ y at x = matrix @ (y + v(y))."""
        return newton.invert(self, field, shape, matrix)

    def even_out(self, inverse: Tensor, field: Tensor, matrix: np.ndarray) -> Tensor:
        """An inverse that is exact at its voxels cuts corners between them. This takes off a round trip's miss.

        `inverse` is overwritten.
        """
        back = np.linalg.inv(matrix)
        miss = self.sample(inverse, field, back).add_(self.rotate(field, back))
        return inverse.sub_(self.sample(miss, inverse, matrix))

    def rotate(self, field: Tensor, matrix: np.ndarray) -> Tensor:
        """Each vector times the matrix's linear part: the same field in another grid's voxels."""
        columns = constant(matrix[:3, :3].T, field.device)[..., None, None, None]
        return (columns[0] * field[0]).addcmul_(columns[1], field[1]).addcmul_(columns[2], field[2])


def _barrier(sizes: Tensor) -> Tensor:
    """A pressure against extreme changes of volume."""
    crushed = sizes.clamp(LEAST_JACOBIAN, 1 / FREE_CHANGE).reciprocal_()
    pressure = sizes.clamp(FREE_CHANGE, 1 / LEAST_JACOBIAN).sub_(crushed)
    # At the grid's edge it would push from one side only, and so crush ever more of the image.
    for axis, size in enumerate(pressure.shape):
        if size > 1:
            pressure.movedim(axis, 0)[:: size - 1] = 0
    return pressure


def _power(base: float, count: int | Tensor) -> float | Tensor:
    """In a replayed step the count is a tensor, for whose `**` torch 2.2 would send the base to the device."""
    return count.mul(math.log(base)).exp_() if isinstance(count, Tensor) else base**count


def as_slab(field: Tensor) -> Tensor:
    """A single slice, doubled so that it has cells."""
    return field.expand(-1, *(max(size, 2) for size in field.shape[1:]))


def warp_batch(images: Tensor, field: Tensor) -> Tensor:
    """Differentiable, for 2D or 3D images [image, channel, *shape] and their fields [image, axis, *shape]."""
    shape = field.shape[2:]
    indices = torch.meshgrid(*(torch.arange(size, device=field.device) for size in shape), indexing="ij")
    normalised = [(2 * (field[:, axis] + indices[axis]) + 1) / size - 1 for axis, size in enumerate(shape)]
    return functional.grid_sample(images, torch.stack(normalised[::-1], -1), padding_mode="border", align_corners=False)


def _cheapest(costs: Tensor, prices: list[Tensor]) -> list[Tensor]:
    """Where along each axis of [*axes, cell] the cost is least, with each axis's price [place, cell] added to it.

    It goes one axis at a time, since finding where a minimum lies takes far longer than finding its value.
    """
    if not prices:
        return []
    least = costs[..., 0, :] + prices[-1][0]
    for cost, price in zip(costs.unbind(-2)[1:], prices[-1][1:], strict=True):
        torch.minimum(least, cost + price, out=least)
    places = _cheapest(least, prices[:-1])
    for place in places:
        costs = costs.gather(0, place.expand_as(costs[:1]))[0]
    return [*places, (costs + prices[-1]).min(0).indices]


def _bins(fixed: Tensor, warped: Tensor, count: int) -> Tensor:
    rows, columns = ((image * (count - 1)).add_(0.5).floor_().clamp_(0, count - 1) for image in (fixed, warped))
    return columns.add_(rows, alpha=count).flatten().long()


def _products(stack: Tensor, weight: Tensor) -> np.ndarray:
    """Float32 is too coarse for one long sum, so the planes are added in float64."""
    planes = stack.flatten(2).transpose(0, 1)
    return to_array((planes * weight.flatten(1)[:, None]) @ planes.mT).sum(0, np.float64)
