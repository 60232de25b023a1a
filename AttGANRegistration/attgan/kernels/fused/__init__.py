"""The Numba kernels: the default on a CPU, tested equal to the torch ones. They carry no gradients."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache

import numpy as np
import torch
from torch import Tensor

from attgan.geometry import scales_along_axes
from attgan.kernels import compiling_ahead, reference
from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.fused import (
    compiler,
    correlation,
    determinants,
    distances,
    filters,
    fold_repair,
    histograms,
    interleaved,
    inversion,
    mismatch,
    patches,
    penalties,
    products,
    pulls,
    sampling,
    separable,
    steps,
    twins,
)
from attgan.kernels.fused.access import NO_CHANNELS
from attgan.kernels.fused.lanes import WIDTH, whole_lanes
from attgan.kernels.fused.recycling import aligned, empty, reusing_memory
from attgan.kernels.fused.slabs import Shape, over_planes
from attgan.kernels.penalties import SHARP_BEND, SQUEEZED, STEEP, Stiffness
from attgan.kernels.reference import IDENTITY, VARIANCE_FLOOR, ForceTerms, Kernels, Sampled
from attgan.kernels.stencils import framed
from attgan.kernels.taps import WINDOW, Taps
from attgan.system.process import keeps_freed_memory
from attgan.system.twins import use_twins
from attgan.transforms.jacobian import LEAST_JACOBIAN

_FROM_HALVES = np.array([[0.5, 0, 0, -0.25], [0, 0.5, 0, -0.25], [0, 0, 0.5, -0.25], [0, 0, 0, 1]])


def _floats(values: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def _unrolled(taps: Taps) -> tuple[np.float32, ...]:
    return tuple(map(np.float32, taps))


def _scratch(channels: int, like: np.ndarray | Tensor, taps: Taps) -> tuple[Shape, Shape]:
    return filters.scratch_for(channels, like.shape[-3:], len(taps))


def _stack(image: Tensor) -> np.ndarray:
    return to_array(image)[None]


def _with_pairs(stack: Tensor) -> np.ndarray:
    """Sampling reads two voxels of a row at once."""
    return to_array(stack if stack.shape[3] > 1 else reference.as_slab(stack))


def _voxels_of(stack: Tensor) -> np.ndarray | None:
    """[i, j, k, channel], if the stack lies in memory as `for_sampling` leaves it."""
    _, planes, rows, columns = stack.shape
    width = interleaved.PLACES
    strides = (1, rows * columns * width, columns * width, width)
    if stack.stride() != strides or stack.storage_offset() or len(stack) > width or columns < 2:
        return None
    return to_array(stack.as_strided((width, planes, rows, columns), strides).movedim(0, -1))


def _displacements(field: Tensor) -> np.ndarray:
    """A field that is the same everywhere is read from one row."""
    return to_array(field[:, :1, :1] if not any(field.stride()[1:]) else field)


def _sample_and_add(
    stack: Tensor, sign: float, field: Tensor, matrix: np.ndarray, turn: np.ndarray, out: np.ndarray
) -> Tensor:
    given = (_with_pairs(stack), sign, to_array(field), _floats(matrix), _floats(turn), out)
    over_planes(sampling.sample_and_add, out.shape[1:], *given)
    return to_tensor(out)


def _window_terms(
    fixed: np.ndarray, warped: np.ndarray, window: Taps, offset: float, floor: float, count: int = correlation.TERMS
) -> tuple[np.ndarray, np.ndarray]:
    match, terms = empty(1, *fixed.shape[1:]), empty(count, *fixed.shape[1:])
    given = (fixed, warped, _unrolled(window), float(floor), float(offset), match, terms)
    over_planes(correlation.window_terms, fixed.shape[1:], *given, scratch=_scratch(correlation.MOMENTS, match, window))
    return match, terms


def _jacobian(field: Tensor, floor: float = 0.0, channels: int = 1) -> np.ndarray:
    out = empty(channels, *field.shape[1:])
    over_planes(determinants.jacobian, out.shape[1:], to_array(field), floor, reference.FREE_CHANGE, out)
    return out


@cache
def _corners(*reach: int) -> np.ndarray:
    """Every shift within the reach, counted from the lowest."""
    return np.ascontiguousarray(np.argwhere(np.ones(2 * np.array(reach) + 1)))


def _symmetric_sum(triangles: np.ndarray) -> np.ndarray:
    lower = triangles.sum(0, np.float64)
    return lower + lower.T - np.diag(lower.diagonal())


class FusedKernels(Kernels):
    name = "numba"

    def announcing_compilation(self, announce: Callable[[], None]) -> AbstractContextManager[None]:
        return compiler.announcing_compilation(announce)

    def compile_ahead(self) -> None:
        compiling_ahead.start()

    def assist_numpy(self) -> None:
        use_twins(twins.TWINS)

    def reusing_memory(self) -> AbstractContextManager[None]:
        # An allocator that keeps memory can give it to arrays of any size, and so needs less of it.
        return super().reusing_memory() if keeps_freed_memory() else reusing_memory()

    def sample(self, stack: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        return self.sample_together([(stack, field, matrix)])

    def sample_together(self, parts: Sequence[Sampled]) -> Tensor:
        stacks, fields, _ = zip(*parts, strict=True)
        out = empty(sum(map(len, stacks)), *fields[0].shape[1:])
        first = 0
        for stack, field, matrix in parts:
            given = (_displacements(field), _floats(matrix), out[first : first + len(stack)])
            if (voxels := _voxels_of(stack)) is None:
                over_planes(sampling.sample, out.shape[1:], _with_pairs(stack), *given)
            else:
                over_planes(interleaved.sample, out.shape[1:], voxels, *given)
            first += len(stack)
        return to_tensor(out)

    def for_sampling(self, stack: Tensor) -> Tensor:
        if not interleaved.PLACES // 2 < len(stack) <= interleaved.PLACES or stack.shape[3] < 2:
            return stack
        voxels = aligned(*stack.shape[1:], interleaved.PLACES)
        over_planes(interleaved.pack, stack.shape[1:], to_array(stack), voxels)
        return to_tensor(voxels).movedim(-1, 0)[: len(stack)]

    def resample(self, stack: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        if (scales := scales_along_axes(matrix)) is None:
            return super().resample(stack, shape, matrix)
        out, source = empty(len(stack), *shape), to_array(stack)
        given = (source, _floats(scales), _floats(matrix[:3, 3]), out)
        over_planes(sampling.along_axes, shape, *given, scratch=sampling.row_for(source))
        return to_tensor(out)

    def compose(self, field: Tensor, update: Tensor) -> Tensor:
        return _sample_and_add(field, 1.0, update, IDENTITY, IDENTITY, empty(*update.shape))

    def inside(self, size: Sequence[int], field: Tensor, matrix: np.ndarray) -> Tensor:
        out = empty(1, *field.shape[1:])
        over_planes(sampling.inside, out.shape[1:], tuple(size), _displacements(field), _floats(matrix), out)
        return to_tensor(out[0])

    def nearest(self, size: Sequence[int], field: Tensor, matrix: np.ndarray) -> np.ndarray:
        out = np.empty((1, *field.shape[1:]), np.int32)
        over_planes(sampling.nearest, out.shape[1:], tuple(size), _displacements(field), _floats(matrix), out)
        return out[0]

    def rotate(self, field: Tensor, matrix: np.ndarray) -> Tensor:
        out = empty(*field.shape)
        over_planes(sampling.rotate, out.shape[1:], to_array(field), _floats(matrix), out)
        return to_tensor(out)

    def smooth(self, stack: Tensor, taps: Sequence[Taps]) -> Tensor:
        out, given = empty(*stack.shape), tuple(map(_floats, taps))
        over_planes(filters.smooth, out.shape[1:], to_array(stack), given, out, scratch=_scratch(1, out, taps[2]))
        return to_tensor(out)

    def gradient(self, image: Tensor, weight: Tensor) -> Tensor:
        out = empty(3, *image.shape)
        over_planes(steps.gradient, image.shape, _stack(image), _stack(weight), out)
        return to_tensor(out)

    def halved(self, first: Tensor, second: Tensor) -> Tensor:
        out, images = empty(1, *((size + 1) // 2 for size in first.shape)), (_stack(first), _stack(second))
        over_planes(sampling.halve, out.shape[1:], *images, out, scratch=sampling.row_for(images[0]))
        return to_tensor(out[0])

    def separable(self, matrices: Sequence[Tensor]) -> Callable[[Tensor], Tensor]:
        return separable.prepared(matrices)

    def difference_pull(self, first: Tensor, second: Tensor, weight: Tensor) -> Tensor:
        out = empty(3, *weight.shape)
        over_planes(pulls.of_differences, weight.shape, to_array(first), to_array(second), _stack(weight), out)
        return to_tensor(out)

    def direction(self, force: Tensor, faint: float) -> tuple[Tensor, Tensor]:
        vectors, strength = to_array(force), empty(1, *force.shape[1:])
        over_planes(pulls.direction, force.shape[1:], vectors, float(faint), strength)
        return to_tensor(vectors), to_tensor(strength)

    def enlarge(self, stack: Tensor, shape: Sequence[int]) -> Tensor:
        return self.resample(stack, shape, _FROM_HALVES)

    def patches(self, parts: Sequence[Tensor], weight: Tensor, bias: Tensor) -> Tensor:
        if weight.shape[1] != WIDTH or len(parts) > patches.MOST_PARTS:
            return super().patches(parts, weight, bias)
        shape = [(size + -size % 4) // 2 for size in parts[0].shape[2:]]
        out = empty(len(parts[0]), len(weight), *shape, WIDTH)
        weights, biases = to_array(weight.flatten(2).mT)[:, None], to_array(bias)[:, None, None]
        scratch = patches.scratch_for(weight.shape[2], shape[2])
        for image, outputs in enumerate(out):
            stacks = patches.as_tuple([to_array(part[image]) for part in parts])
            given = (stacks, weights, biases, outputs.reshape(len(weight), *shape[:2], -1))
            over_planes(patches.convolve, (shape[0], outputs[:, 0].size), *given, scratch=scratch)
        return to_tensor(out).flatten(0, 1).movedim(-1, 1)

    def match(self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0) -> Tensor:
        return to_tensor(_window_terms(_stack(fixed), _stack(warped), window, offset, VARIANCE_FLOOR, 0)[0][0])

    def correlation(
        self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0, floor: float = VARIANCE_FLOOR
    ) -> tuple[Tensor, Tensor]:
        images, slope = (_stack(fixed), _stack(warped)), empty(1, *fixed.shape)
        match, terms = _window_terms(*images, window, offset, floor)
        over_planes(
            correlation.slope,
            fixed.shape,
            *images,
            _unrolled(window),
            terms,
            slope,
            scratch=_scratch(len(terms), slope, window),
        )
        return to_tensor(match[0]), to_tensor(slope[0])

    def force(
        self, fixed: Tensor, warped: Tensor, field: Tensor, weight: Tensor, terms: ForceTerms, more: Tensor | None
    ) -> Tensor:
        images, out, window = (to_array(fixed), to_array(warped)), empty(*field.shape), terms.window or WINDOW
        windows = (
            _window_terms(*images, window, terms.floor, terms.floor) if terms.window else (NO_CHANNELS, NO_CHANNELS)
        )
        pressures = _jacobian(field, LEAST_JACOBIAN, 2 if terms.barrier else 1)
        given = (*images, *windows, NO_CHANNELS if more is None else _stack(more), pressures, _stack(weight))
        constants = (float(terms.stiffness), float(terms.barrier), reference.SMALL_MISMATCH)
        scratch = _scratch(correlation.TERMS, out, window)
        over_planes(steps.force, weight.shape, given, _unrolled(window), constants, out, scratch=scratch)
        return to_tensor(out)

    def advance(self, field: Tensor, force: Tensor, taps: Taps, moments: Tensor, count: int, step: float) -> Tensor:
        (first, second), out = reference.ADAM_DECAYS, empty(*field.shape)
        constants = (first, second, step / (1 - first**count), 1 / (1 - second**count), reference.ADAM_FLOOR)
        given = (to_array(field), to_array(force), _floats(taps), to_array(moments), constants, out)
        over_planes(steps.advance, out.shape[1:], *given, scratch=_scratch(3, out, taps))
        return to_tensor(out)

    def pair_products(self, fixed: Tensor, warped: Tensor, weight: Tensor) -> np.ndarray:
        sums = np.zeros((len(fixed), 3, 3), np.float32)
        over_planes(products.of_pair, fixed.shape, *map(_stack, (fixed, warped, weight)), sums)
        return _symmetric_sum(sums)

    def change_products(self, fixed: Tensor, warped: Tensor, weight: Tensor, radius: float) -> np.ndarray:
        sums = np.zeros((len(fixed), products.CHANGES, products.CHANGES), np.float32)
        over_planes(
            products.of_changes,
            fixed.shape,
            *map(_stack, (fixed, warped, weight)),
            radius,
            sums,
            scratch=products.scratch_for(fixed.shape[2]),
        )
        return _symmetric_sum(sums)

    def mismatch_slope(self, fixed: Tensor, moving: Tensor, weight: Tensor, field: Tensor, easing: float = 0) -> Tensor:
        if min(field.shape[2:]) < 2:
            return super().mismatch_slope(fixed, moving, weight, field, easing)
        images, sources, weights, moves = map(to_array, (fixed, moving, weight, field))
        out = empty(*field.shape)
        if field.shape[1] == 2:
            over_planes(mismatch.of_slices, weights.shape, images, sources, weights, moves, np.float32(easing), out)
        else:
            for image, part in enumerate(np.arange(len(out)) % len(sources)):
                given = (
                    images[image],
                    sources[part],
                    weights[image][None],
                    moves[image],
                    np.float32(easing),
                    out[image],
                )
                over_planes(mismatch.of_volume, out.shape[2:], *given)
        return to_tensor(out)

    def shift_distances(self, first: Tensor, second: Tensor, reach: Sequence[int]) -> Tensor:
        corners = _corners(*reach)
        out = empty(len(corners), *first.shape[1:])
        given = (to_array(first), to_array(framed(second, reach)), corners, out)
        over_planes(distances.at_shifts, (first.shape[1], out[:, 0].size), *given)
        return to_tensor(out)

    def cheapest_shifts(self, costs: Tensor, reach: Sequence[int], wanted: Tensor, coupling: float) -> Tensor:
        planes = (costs.shape[1], 1, costs[0, 0].numel())
        least, out = np.full((1, *planes), np.inf, np.float32), np.zeros((3, *planes), np.float32)
        given = (
            to_array(costs).reshape(-1, *planes),
            _floats(_corners(*reach) - reach),
            to_array(wanted).reshape(out.shape),
        )
        over_planes(distances.cheapest, (planes[0], costs[:, 0].numel()), *given, float(coupling), least, out)
        return to_tensor(out).view(wanted.shape)

    def joint_counts(self, fixed: Tensor, warped: Tensor, weight: Tensor, bins: int, stride: int) -> Tensor:
        copies = np.zeros((histograms.PARTS, 2, bins**2), np.float32)
        rows = np.empty((histograms.PARTS, 1, 1, 1, whole_lanes(fixed.shape[2])), np.int32)
        given = (*map(_stack, (fixed, warped, weight)), bins, stride, rows, copies)
        over_planes(histograms.count, (histograms.PARTS, fixed.numel() // histograms.PARTS), *given)
        return to_tensor(copies.sum((0, 1)).reshape(bins, bins))

    def look_up(self, table: Tensor, fixed: Tensor, warped: Tensor) -> Tensor:
        out, row = empty(1, *fixed.shape), np.append(to_array(table), np.float32(0))[None, None, None]
        over_planes(histograms.look_up, fixed.shape, row, len(table), _stack(fixed), _stack(warped), out)
        return to_tensor(out[0])

    def penalty_slope(self, points: Tensor, cell: float, stiffness: Stiffness) -> tuple[Tensor, Tensor]:
        if points.shape[1] == 3:
            return super().penalty_slope(points, cell, stiffness)
        images, _, rows, columns = points.shape
        slope, sizes = empty(*points.shape), empty(images, rows - 1, columns - 1)
        constants = _floats([cell, *stiffness, SHARP_BEND, SQUEEZED, STEEP])
        over_planes(penalties.of_slices, points.shape, to_array(points), constants, slope, sizes)
        return to_tensor(slope), to_tensor(sizes)

    def jacobian(self, field: Tensor) -> Tensor:
        return to_tensor(_jacobian(field)[0])

    def least_determinant(self, field: Tensor) -> Tensor:
        slab = to_array(reference.as_slab(field))
        out = empty(1, *(size - 1 for size in slab.shape[1:]))
        over_planes(determinants.least_determinant, out.shape[1:], slab, out)
        return to_tensor(out[0])

    def nudge_open(
        self, field: Tensor, least: Tensor, floor: float, moved: Tensor, on_round: Callable[[], None]
    ) -> None:
        fold_repair.nudge_open(to_array(field), to_array(least), floor, to_array(moved, torch.bool), on_round)

    def even_out(self, inverse: Tensor, field: Tensor, matrix: np.ndarray) -> Tensor:
        back = np.linalg.inv(matrix)
        miss = _sample_and_add(inverse, 1.0, field, back, back, empty(*field.shape))
        return _sample_and_add(miss, -1.0, inverse, matrix, IDENTITY, to_array(inverse))

    def invert(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        out, matrices = empty(3, *shape), (_floats(matrix), _floats(np.linalg.inv(matrix)))
        limits = (reference.INVERSE_STEPS, reference.INVERSE_TOLERANCE)
        over_planes(inversion.invert, shape, _with_pairs(field), *matrices, *limits, out)
        return to_tensor(out)
