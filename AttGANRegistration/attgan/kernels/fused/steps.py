"""The voxel-by-voxel parts of a refinement step."""

from __future__ import annotations

import numpy as np
from numpy import float32, ndarray

from attgan.kernels.fused.compiler import compiled


@compiled
def _weighted_difference(out: ndarray, above: ndarray, below: ndarray, weight: ndarray) -> None:
    for n in range(out.size):
        out[n] = float32(0.5) * (above[n] - below[n]) * weight[n]


@compiled
def _weighted_slopes(image: ndarray, i: int, axis: int, weight: ndarray, out: ndarray) -> None:
    """Central differences of plane `i` along one axis, times a flat plane of weights."""
    planes, rows, columns = image.shape
    plane = image[i].ravel()
    if axis == 0:
        _weighted_difference(out, image[min(i + 1, planes - 1)].ravel(), image[max(i - 1, 0)].ravel(), weight)
        return
    stride, size = (columns, rows) if axis == 1 else (1, columns)
    _weighted_difference(out[stride:-stride], plane[2 * stride :], plane, weight[stride:])
    inward, length = stride * (size > 1), (size - 1) * stride
    for line in range(plane.size // size):
        first = line if axis == 1 else line * columns
        last = first + length
        out[first] = float32(0.5) * (plane[first + inward] - plane[first]) * weight[first]
        out[last] = float32(0.5) * (plane[last] - plane[last - inward]) * weight[last]


@compiled
def gradient(image: ndarray, weight: ndarray, out: ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        for axis in range(3):
            _weighted_slopes(image, i, axis, weight[i].ravel(), out[axis, i].ravel())


@compiled
def advect(field: ndarray, update: ndarray, out: ndarray, start: int, stop: int) -> None:
    terms = np.zeros((3, field.shape[2] * field.shape[3]), float32)
    a, b, c = terms[0], terms[1], terms[2]
    for i in range(start, stop):
        for part in range(3):
            for axis in range(3):
                _weighted_slopes(field[part], i, axis, update[axis, i].ravel(), terms[axis])
            old, step, new = field[part, i].ravel(), update[part, i].ravel(), out[part, i].ravel()
            for n in range(new.size):
                new[n] = old[n] + step[n] + a[n] + b[n] + c[n]


@compiled
def adam(force: ndarray, moments: ndarray, constants: ndarray, out: ndarray, start: int, stop: int) -> None:
    first, second, step, unbias, floor = constants[0], constants[1], constants[2], constants[3], constants[4]
    scale = np.zeros(force.shape[2] * force.shape[3], float32)
    for i in range(start, stop):
        a, b, c, power = force[0, i].ravel(), force[1, i].ravel(), force[2, i].ravel(), moments[3, i].ravel()
        for n in range(scale.size):
            mean = power[n] + (float32(1) - second) * (a[n] * a[n] + b[n] * b[n] + c[n] * c[n] - power[n])
            power[n] = mean
            scale[n] = step / (np.sqrt(mean * unbias) + floor)
        for axis in range(3):
            part, momentum, update = force[axis, i].ravel(), moments[axis, i].ravel(), out[axis, i].ravel()
            for n in range(scale.size):
                mean = momentum[n] + (float32(1) - first) * (part[n] - momentum[n])
                momentum[n] = mean
                update[n] = mean * scale[n]
