"""Sampling a stack that is stored as [i, j, k, channel], where one read brings all channels of two voxels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic
from numpy import ndarray

from attgan.kernels.fused.access import bring_near, put
from attgan.kernels.fused.compiler import compiled
from attgan.kernels.fused.lanes import F32, I32, WIDTH
from attgan.kernels.fused.sampling import landing, locate_in
from attgan.kernels.fused.slabs import Team, own_slab

PLACES = WIDTH // 2  # for channels, in each voxel
_INDEX, _INT = ir.IntType(64), ir.IntType(32)


@compiled
def pack(stack: ndarray, voxels: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    for i in range(start, stop):
        for j in range(stack.shape[2]):
            for k in range(stack.shape[3]):
                for channel in range(PLACES):
                    voxels[i, j, k, channel] = stack[min(channel, len(stack) - 1), i, j, k]


@compiled
def sample(voxels: ndarray, field: ndarray, matrix: ndarray, out: ndarray, team: Team) -> None:
    _, start, stop = own_slab(team)
    planes, rows, columns, _ = voxels.shape
    across, down = rows * columns if planes > 1 else 0, columns if rows > 1 else 0
    for i in range(start, stop):
        for j in range(out.shape[2]):
            for k in range(0, out.shape[3], WIDTH):
                cell, (s, t, u) = locate_in(planes, rows, columns, landing(field, matrix, i, j, k))
                both = _blended(voxels, cell, across, down, s, t)
                for channel in range(PLACES):
                    if channel < len(out):
                        left = both[channel]
                        put(out, channel, i, j, k, left + u * (both[PLACES + channel] - left))


@intrinsic
def _blended(_typing: Any, voxels: Any, _cell: Any, _across: Any, _down: Any, _s: Any, _t: Any) -> Any:
    """Each channel's lanes, blended along the first two axes: at the cell's first column, and then at its second."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        cells, across, down, s, t = values[1:]
        data = context.make_array(voxels)(context, builder, values[0]).data
        width = _INDEX(PLACES)
        steps = (_INDEX(0), down, across, builder.add(across, down))
        rows = [builder.gep(data, [builder.mul(step, width)]) for step in steps]
        two_rows_on = builder.mul(builder.mul(down, _INDEX(2)), width)
        vectors = []
        for lane in range(WIDTH):
            offset = builder.mul(builder.zext(builder.extract_element(cells, _INT(lane)), _INDEX), width)
            for row in rows[::2]:
                bring_near(builder, row, builder.add(offset, two_rows_on))
            a, b, c, d = (_read(builder, row, offset) for row in rows)
            picks = I32.vector([lane] * WIDTH)
            own_s, own_t = (builder.shuffle_vector(share, share, picks) for share in (s, t))
            vectors.append(_between(builder, _between(builder, a, b, own_t), _between(builder, c, d, own_t), own_s))
        return context.make_tuple(builder, signature.return_type, _transposed(builder, vectors))

    return types.UniTuple(F32, WIDTH)(voxels, I32, types.int64, types.int64, F32, F32), generate


def _read(builder: Any, row: Any, offset: Any) -> Any:
    return builder.load(builder.bitcast(builder.gep(row, [offset]), F32.vector.as_pointer()), align=4)


def _between(builder: Any, first: Any, second: Any, share: Any) -> Any:
    return builder.fadd(
        first, builder.fmul(share, builder.fsub(second, first), flags=("contract",)), flags=("contract",)
    )


def _transposed(builder: Any, vectors: list[Any]) -> list[Any]:
    """From each voxel's values in turn to each value's voxels. A round takes the even places, and then the odd ones."""
    picks = [I32.vector(list(range(side, 2 * WIDTH, 2))) for side in (0, 1)]
    for _ in range(len(vectors).bit_length() - 1):
        pairs = list(zip(vectors[::2], vectors[1::2], strict=True))
        vectors = [builder.shuffle_vector(*pair, pick) for pick in picks for pair in pairs]
    return vectors
