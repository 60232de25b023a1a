"""Where the voxels of one grid land on another, and what they find there.

A stack that is sampled has two voxels or more in a row. A field of one voxel stands for every voxel.
"""

from __future__ import annotations

from numpy import ndarray

from attgan.kernels.fused.access import at, keep, pairs, prefetch, put
from attgan.kernels.fused.arithmetic import Triple, clamp, plus, put_vector, turned, vector_at
from attgan.kernels.fused.compiler import compiled, inlined
from attgan.kernels.fused.lanes import WIDTH, Lanes, as_reals, lanes, ramp, truncated, where
from attgan.kernels.fused.slabs import Shape, Team, own_slab


@inlined
def through(matrix: ndarray, point: Triple) -> Triple:
    a, b, c = turned(matrix, point)
    return a + matrix[0, 3], b + matrix[1, 3], c + matrix[2, 3]


@inlined
def indices(i: int, j: int, k: int) -> Triple:
    return lanes(i), lanes(j), ramp() + k


@inlined
def landing(field: ndarray, matrix: ndarray, i: int, j: int, k: int) -> Triple:
    return through(matrix, plus(indices(i, j, k), vector_at(field, i, j, k)))


@inlined
def locate(stack: ndarray, point: Triple) -> tuple[Lanes, Triple]:
    return locate_in(stack.shape[1], stack.shape[2], stack.shape[3], point)


@inlined
def locate_in(planes: int, rows: int, columns: int, point: Triple) -> tuple[Lanes, Triple]:
    """The offset of the cell that holds a point, and how far into the cell it lies."""
    a, b, c = clamp(point[0], 0, planes - 1), clamp(point[1], 0, rows - 1), clamp(point[2], 0, columns - 1)
    i, j = truncated(clamp(a, 0, max(planes - 2, 0))), truncated(clamp(b, 0, max(rows - 2, 0)))
    k = truncated(clamp(c, 0, columns - 2))
    return (i * rows + j) * columns + k, (a - as_reals(i), b - as_reals(j), c - as_reals(k))


@inlined
def value_and_slopes(stack: ndarray, channel: int, cell: Lanes, shares: Triple) -> tuple[Lanes, Triple]:
    s, t, u = shares
    prefetch(stack, channel, 2, 0, cell)
    prefetch(stack, channel, 1, 3, cell)
    (a, a_next), (b, b_next) = pairs(stack, channel, 0, 0, cell), pairs(stack, channel, 0, 1, cell)
    (c, c_next), (d, d_next) = pairs(stack, channel, 1, 0, cell), pairs(stack, channel, 1, 1, cell)
    da, db, dc, dd = a_next - a, b_next - b, c_next - c, d_next - d
    a, b, c, d = a + u * da, b + u * db, c + u * dc, d + u * dd
    near, far, d_near, d_far = a + t * (b - a), c + t * (d - c), da + t * (db - da), dc + t * (dd - dc)
    return near + s * (far - near), (far - near, b - a + s * (d - c - (b - a)), d_near + s * (d_far - d_near))


@compiled
def sample(stack: ndarray, field: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    channels, _, rows, columns = out.shape
    for i in range(start, stop):
        for j in range(rows):
            for k in range(0, columns, WIDTH):
                cell, shares = locate(stack, landing(field, matrix, i, j, k))
                for channel in range(channels):
                    put(out, channel, i, j, k, value_and_slopes(stack, channel, cell, shares)[0])


def row_for(stack: ndarray) -> tuple[Shape]:
    """The scratch of `along_axes` and `halve`: whole lanes, and at least one voxel more than a row has."""
    return ((1, 1, 1, (stack.shape[3] // WIDTH + 1) * WIDTH),)


@compiled
def along_axes(stack: ndarray, scales: ndarray, shifts: ndarray, out: ndarray, row: ndarray, team: Team) -> None:
    """`sample` between grids with the same axes. Whole rows are blended first, which spares most scattered reads."""
    thread, start, stop = own_slab(team)
    row = row[thread]
    channels, planes, rows, columns = stack.shape
    for channel in range(channels):
        for i in range(start, stop):
            across = min(max(i * scales[0] + shifts[0], 0), planes - 1)
            a = int(across)
            for j in range(out.shape[2]):
                down = min(max(j * scales[1] + shifts[1], 0), rows - 1)
                b = int(down)
                for k in range(0, row.shape[3], WIDTH):
                    near, far = at(stack, channel, a, b, k), at(stack, channel, a + 1, b, k)
                    near += (at(stack, channel, a, b + 1, k) - near) * (down - b)
                    far += (at(stack, channel, a + 1, b + 1, k) - far) * (down - b)
                    keep(row, 0, 0, k, near + (far - near) * (across - a))
                for k in range(0, out.shape[3], WIDTH):
                    along = clamp((ramp() + k) * scales[2] + shifts[2], 0, columns - 1)
                    c = truncated(along)
                    left, right = pairs(row, 0, 0, 0, c)
                    put(out, channel, i, j, k, left + (right - left) * (along - as_reals(c)))


@compiled
def sample_and_add(
    stack: ndarray, sign: float, field: ndarray, matrix: ndarray, turn: ndarray, out: ndarray, team: Team
) -> None:
    """A sampled stack of three, times `sign`, plus the turned field. `out` may be the field."""
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                own = vector_at(field, i, j, k)
                cell, shares = locate(stack, through(matrix, plus(indices(i, j, k), own)))
                own = turned(turn, own)
                for axis in range(3):
                    put(out, axis, i, j, k, sign * value_and_slopes(stack, axis, cell, shares)[0] + own[axis])


@inlined
def _within(position: Lanes, size: int) -> Lanes:
    return clamp(where(position + 1 < size - position, position + 1, size - position), 0, 1)


@compiled
def inside(size: tuple[int, ...], field: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                a, b, c = landing(field, matrix, i, j, k)
                put(out, 0, i, j, k, _within(a, size[0]) * _within(b, size[1]) * _within(c, size[2]))


@compiled
def nearest(size: tuple[int, ...], field: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    planes, rows, columns = size
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                a, b, c = plus(landing(field, matrix, i, j, k), (lanes(0.5), lanes(0.5), lanes(0.5)))
                found = (a >= 0) & (a < planes) & (b >= 0) & (b < rows) & (c >= 0) & (c < columns)
                put(out, 0, i, j, k, where(found, (truncated(a) * rows + truncated(b)) * columns + truncated(c), -1))


@compiled
def rotate(field: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                put_vector(out, i, j, k, turned(matrix, vector_at(field, i, j, k)))


@compiled
def halve(first: ndarray, second: ndarray, out: ndarray, row: ndarray, team: Team) -> None:
    """Rows are blended first, as in `along_axes`."""
    thread, start, stop = own_slab(team)
    row, last = row[thread], first.shape[3] - 1
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, row.shape[3], WIDTH):
                value = lanes(0)
                for a in range(-1, 2):
                    for b in range(-1, 2):
                        product = at(first, 0, 2 * i + a, 2 * j + b, k) * at(second, 0, 2 * i + a, 2 * j + b, k)
                        value += product * ((2 - abs(a)) * (2 - abs(b)) / 64)
                keep(row, 0, 0, k, value)
            for k in range(0, out.shape[3], WIDTH):
                centre = 2 * (ramp() + k)
                here, after = pairs(row, 0, 0, 0, truncated(clamp(centre, 0, last)))
                before, _ = pairs(row, 0, 0, 0, truncated(clamp(centre - 1, 0, last)))
                put(out, 0, i, j, k, before + 2 * here + after)
