"""The Numba kernels: the default on a CPU, tested equal to the torch ones. They carry no gradients."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from torch import Tensor

from attgan.kernels import reference
from attgan.kernels.bridge import to_array, to_tensor
from attgan.kernels.fused import determinants, filters, mismatch, penalties, sampling, steps
from attgan.kernels.fused.compiler import over_planes
from attgan.kernels.penalties import SHARP_BEND, SQUEEZED, STEEP, Stiffness
from attgan.kernels.reference import IDENTITY, Kernels
from attgan.kernels.taps import Taps


def _empty(*shape: int) -> np.ndarray:
    return np.empty(shape, np.float32)


def _floats(values: Sequence[float] | np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(values, np.float32)


def _sample(stack: Tensor, field: np.ndarray, matrix: np.ndarray, shape: Sequence[int], add: bool = False) -> Tensor:
    out = _empty(len(stack), *shape)
    over_planes(sampling.sample, shape[0], to_array(stack), field, _floats(matrix), add, out)
    return to_tensor(out)


class FusedKernels(Kernels):
    name = "numba"

    def sample(self, stack: Tensor, field: Tensor, matrix: np.ndarray = IDENTITY) -> Tensor:
        return _sample(stack, to_array(field), matrix, field.shape[1:])

    def resample(self, stack: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        return _sample(stack, np.zeros((3, 1, 1, shape[2]), np.float32), matrix, shape)

    def compose(self, field: Tensor, update: Tensor) -> Tensor:
        return _sample(field, to_array(update), IDENTITY, update.shape[1:], add=True)

    def advect(self, field: Tensor, update: Tensor) -> Tensor:
        out = _empty(*field.shape)
        over_planes(steps.advect, field.shape[1], to_array(field), to_array(update), out)
        return to_tensor(out)

    def smooth(self, stack: Tensor, taps: Sequence[Taps]) -> Tensor:
        out = _empty(*stack.shape)
        over_planes(filters.smooth, stack.shape[1], to_array(stack), *map(_floats, taps), out)
        return to_tensor(out)

    def gradient(self, image: Tensor, weight: Tensor) -> Tensor:
        out = _empty(3, *image.shape)
        over_planes(steps.gradient, len(image), to_array(image), to_array(weight), out)
        return to_tensor(out)

    def correlation(self, fixed: Tensor, warped: Tensor, window: Taps, offset: float = 0) -> tuple[Tensor, Tensor]:
        match, slope, terms = _empty(*fixed.shape), _empty(*fixed.shape), _empty(3, *fixed.shape)
        given = (len(fixed), to_array(fixed), to_array(warped), _floats(window))
        over_planes(
            filters.correlation_terms, *given, np.float32(reference.VARIANCE_FLOOR), np.float32(offset), match, terms
        )
        over_planes(filters.correlation_slope, *given, terms, slope)
        return to_tensor(match), to_tensor(slope)

    def mismatch_slope(self, fixed: Tensor, moving: Tensor, weight: Tensor, field: Tensor) -> Tensor:
        images, sources, weights, steps = map(to_array, (fixed, moving, weight, field))
        out = _empty(*field.shape)
        if field.shape[1] == 2:
            over_planes(mismatch.of_slices, len(out), images, sources, weights, steps, out)
        else:
            for image, part in enumerate(np.arange(len(out)) % len(sources)):
                given = (images[image], sources[part], weights[image], steps[image], out[image])
                over_planes(mismatch.of_volume, out.shape[2], *given)
        return to_tensor(out)

    def penalty_slope(self, points: Tensor, cell: float, stiffness: Stiffness) -> tuple[Tensor, Tensor]:
        if points.shape[1] == 3:
            return super().penalty_slope(points, cell, stiffness)
        images, _, rows, columns = points.shape
        slope, sizes = _empty(*points.shape), _empty(images, rows - 1, columns - 1)
        constants = _floats([cell, *stiffness, SHARP_BEND, SQUEEZED, STEEP])
        over_planes(penalties.of_slices, images, to_array(points), constants, slope, sizes)
        return to_tensor(slope), to_tensor(sizes)

    def adam(self, force: Tensor, moments: Tensor, count: int, step: float) -> Tensor:
        first, second = reference.ADAM_DECAYS
        constants = _floats([first, second, step / (1 - first**count), 1 / (1 - second**count), reference.ADAM_FLOOR])
        out = _empty(*force.shape)
        over_planes(steps.adam, force.shape[1], to_array(force), to_array(moments), constants, out)
        return to_tensor(out)

    def jacobian(self, field: Tensor) -> Tensor:
        out = _empty(*field.shape[1:])
        over_planes(determinants.jacobian, len(out), to_array(field), out)
        return to_tensor(out)

    def least_determinant(self, field: Tensor) -> Tensor:
        slab = to_array(reference.as_slab(field))
        out = _empty(*(size - 1 for size in slab.shape[1:]))
        over_planes(determinants.least_determinant, len(out), slab, out)
        return to_tensor(out)

    def invert(self, field: Tensor, shape: Sequence[int], matrix: np.ndarray) -> Tensor:
        out = _empty(3, *shape)
        limits = (reference.INVERSE_STEPS, np.float32(reference.INVERSE_TOLERANCE))
        over_planes(sampling.invert, shape[0], to_array(field), _floats(matrix), *limits, out)
        return self.rotate(to_tensor(out), np.linalg.inv(matrix))
