"""Weighted sums of products of images, for the linear stage. Each plane gets sums of its own, in the lower triangle."""

from __future__ import annotations

from numpy import float32, ndarray

from attgan.kernels.fused.access import at, keep
from attgan.kernels.fused.arithmetic import differences, times
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, lanes, ramp, root, total, where


@inlined
def _weights(weight: ndarray, i: int, j: int, k: int) -> Lanes:
    return where(ramp() + k < weight.shape[3], at(weight, 0, i, j, k), 0)


@compiled
def of_pair(fixed: ndarray, warped: ndarray, weight: ndarray, out: ndarray, start: int, stop: int) -> None:
    for i in range(start, stop):
        count = a = b = aa = ab = bb = lanes(0)
        for j in range(fixed.shape[2]):
            for k in range(0, fixed.shape[3], WIDTH):
                f, w, share = at(fixed, 0, i, j, k), at(warped, 0, i, j, k), _weights(weight, i, j, k)
                p, q = share * f, share * w
                count, a, b, aa, ab, bb = count + share, a + p, b + q, aa + p * f, ab + p * w, bb + q * w
        out[i, 0, 0], out[i, 1, 0], out[i, 1, 1] = total(count), total(a), total(aa)
        out[i, 2, 0], out[i, 2, 1], out[i, 2, 2] = total(b), total(ab), total(bb)


@compiled
def of_changes(
    fixed: ndarray,
    warped: ndarray,
    weight: ndarray,
    radius: float,
    out: ndarray,
    plane: ndarray,
    _row: ndarray,
    start: int,
    stop: int,
) -> None:
    _, planes, rows, columns = fixed.shape
    for i in range(start, stop):
        for j in range(rows):
            for k in range(0, columns, WIDTH):
                # Each factor gets the root of the weight.
                share = root(_weights(weight, i, j, k))
                slopes = times(differences(warped, 0, i, j, k), 0.5 * share)
                for axis in range(3):
                    keep(plane, 4 * axis, j, k, slopes[axis] * (i - (planes - 1) / 2))
                    keep(plane, 4 * axis + 1, j, k, slopes[axis] * (j - (rows - 1) / 2))
                    keep(plane, 4 * axis + 2, j, k, slopes[axis] * (ramp() + (k - (columns - 1) / 2)))
                    keep(plane, 4 * axis + 3, j, k, slopes[axis] * radius)
                keep(plane, 12, j, k, share * at(warped, 0, i, j, k))
                keep(plane, 13, j, k, share)
                keep(plane, 14, j, k, share * at(fixed, 0, i, j, k))
        images = plane.reshape(len(plane), -1)
        for a in range(len(plane)):
            for b in range(a + 1):
                product = float32(0)
                for n in range(images.shape[1]):
                    product += images[a, n] * images[b, n]
                out[i, a, b] = product
