"""Weighted sums of products of images, for the linear stage. Each plane gets sums of its own, in the lower triangle."""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, keep, kept
from attgan.kernels.fused.arithmetic import differences, times
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, lanes, ramp, root, total, where, whole_lanes
from attgan.kernels.fused.slabs import Shape, Team, own_slab

CHANGES = 15


def scratch_for(columns: int) -> tuple[Shape, Shape]:
    """Of `of_changes`: a row of each image, and the lanes of each sum."""
    return (CHANGES, 1, 1, whole_lanes(columns)), (CHANGES, 1, CHANGES, WIDTH)


@inlined
def _weights(weight: ndarray, i: int, j: int, k: int) -> Lanes:
    return where(ramp() + k < weight.shape[3], at(weight, 0, i, j, k), 0)


@compiled
def of_pair(fixed: ndarray, warped: ndarray, weight: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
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
    row: ndarray,
    sums: ndarray,
    team: Team,
) -> None:
    thread, start, stop = own_slab(team)
    row, sums = row[thread], sums[thread]
    _, planes, rows, columns = fixed.shape
    for i in range(start, stop):
        for j in range(rows):
            for k in range(0, columns, WIDTH):
                # Each factor gets the root of the weight.
                share = root(_weights(weight, i, j, k))
                slopes = times(differences(warped, 0, i, j, k), 0.5 * share)
                for axis in range(3):
                    keep(row, 4 * axis, 0, k, slopes[axis] * (i - (planes - 1) / 2))
                    keep(row, 4 * axis + 1, 0, k, slopes[axis] * (j - (rows - 1) / 2))
                    keep(row, 4 * axis + 2, 0, k, slopes[axis] * (ramp() + (k - (columns - 1) / 2)))
                    keep(row, 4 * axis + 3, 0, k, slopes[axis] * radius)
                keep(row, 12, 0, k, share * at(warped, 0, i, j, k))
                keep(row, 13, 0, k, share)
                keep(row, 14, 0, k, share * at(fixed, 0, i, j, k))
            for a in range(CHANGES):
                for b in range(a + 1):
                    product = kept(sums, a, b, 0) if j else lanes(0)
                    for k in range(0, columns, WIDTH):
                        product += kept(row, a, 0, k) * kept(row, b, 0, k)
                    keep(sums, a, b, 0, product)
        for a in range(CHANGES):
            for b in range(a + 1):
                out[i, a, b] = total(kept(sums, a, b, 0))
