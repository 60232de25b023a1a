"""Reading and writing the lanes of a contiguous stack [channel, i, j, k], sixteen voxels of a row at a time."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from attgan.kernels.fused.lanes import F32, I32, WIDTH, call, spread

NO_CHANNELS = np.empty((0, 1, 1, 1), np.float32)  # in place of a stack that a loop can do without
_INDEX, _INT = ir.IntType(64), ir.IntType(32)
_ALIGNMENT = 4
_AHEAD = 512  # voxels; with a dozen rows in use at once, the processor's own look-ahead falls behind


def _is_stack(kind: Any) -> bool:
    return isinstance(kind, types.Array) and (kind.ndim, kind.layout, kind.dtype.bitwidth) == (4, "C", 32)


def _row(
    context: Any, builder: Any, kind: Any, stack: Any, place: Sequence[Any], *, exists: bool = False
) -> tuple[Any, Any]:
    """Where the row (channel, i, j) begins, and its length. Unless it is known that it `exists`, the nearest one."""
    array = context.make_array(kind)(context, builder, stack)
    _, planes, rows, columns = cgutils.unpack_tuple(builder, array.shape)
    channel, i, j = place
    if not exists:
        i, j = _nearest(builder, i, planes), _nearest(builder, j, rows)
    # A sum of three terms, so that the compiler can take out of a loop those that it does not change.
    plane = builder.mul(rows, columns)
    terms = builder.mul(j, columns), builder.mul(channel, builder.mul(planes, plane)), builder.mul(i, plane)
    return builder.gep(array.data, [reduce(builder.add, terms)]), columns


def _nearest(builder: Any, index: Any, size: Any) -> Any:
    index = call(builder, "llvm.smin.i64", _INDEX, [index, builder.sub(size, _INDEX(1))])
    return call(builder, "llvm.smax.i64", _INDEX, [index, _INDEX(0)])


def bring_near(builder: Any, row: Any, offset: Any) -> None:
    """A hint, which is harmless beyond the array."""
    place = builder.bitcast(builder.gep(row, [offset]), ir.IntType(8).as_pointer())
    call(builder, "llvm.prefetch.p0", ir.VoidType(), [place, _INT(0), _INT(3), _INT(1)])


def _beyond(builder: Any, k: Any, columns: Any) -> tuple[Any, Any]:
    """Which lanes lie before the row, and which after it."""
    places = builder.add(spread(builder, builder.trunc(k, _INT)), I32.vector(list(range(WIDTH))))
    end = spread(builder, builder.trunc(columns, _INT))
    return builder.icmp_signed("<", places, I32.vector(None)), builder.icmp_signed(">=", places, end)


def _fits(builder: Any, k: Any, columns: Any) -> Any:
    ends_inside = builder.icmp_signed("<=", k, builder.sub(columns, _INDEX(WIDTH)))
    return builder.and_(builder.icmp_signed(">=", k, _INDEX(0)), ends_inside)


def _read(builder: Any, row: Any, columns: Any, k: Any) -> Any:
    start = builder.bitcast(builder.gep(row, [k]), F32.vector.as_pointer())
    found = cgutils.alloca_once(builder, F32.vector)
    with builder.if_else(_fits(builder, k, columns), likely=True) as (inside, at_an_end):
        with inside:
            builder.store(builder.load(start, align=_ALIGNMENT), found)
        with at_an_end:
            before, after = _beyond(builder, k, columns)
            ends = (row, builder.gep(row, [builder.sub(columns, _INDEX(1))]))
            edges = builder.select(before, *(spread(builder, builder.load(end)) for end in ends))
            given = [start, _INT(_ALIGNMENT), builder.not_(builder.or_(before, after)), edges]
            builder.store(call(builder, "llvm.masked.load.v16f32.p0", F32.vector, given), found)
    return builder.load(found)


@intrinsic
def at(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, k: Any) -> Any:
    """The voxels from k on. Beyond its bounds, the stack keeps its edge values."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        row, columns = _row(context, builder, stack, values[0], values[1:4])
        bring_near(builder, row, builder.add(values[4], _INDEX(_AHEAD)))
        return _read(builder, row, columns, values[4])

    return (F32(stack, *[types.int64] * 4), generate) if _is_stack(stack) else None


@intrinsic
def again(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, k: Any) -> Any:
    """`at` for voxels that the loop has read a moment before, so that they need no look-ahead."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        return _read(builder, *_row(context, builder, stack, values[0], values[1:4]), values[4])

    return (F32(stack, *[types.int64] * 4), generate) if _is_stack(stack) else None


@intrinsic
def within(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, k: Any) -> Any:
    """`again` for a row that exists."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        return _read(builder, *_row(context, builder, stack, values[0], values[1:4], exists=True), values[4])

    return (F32(stack, *[types.int64] * 4), generate) if _is_stack(stack) else None


def _in_scratch(context: Any, builder: Any, kind: Any, values: Sequence[Any]) -> Any:
    row = _row(context, builder, kind, values[0], [values[1], _INDEX(0), values[2]], exists=True)[0]
    return builder.bitcast(builder.gep(row, [values[3]]), F32.vector.as_pointer())


@intrinsic
def kept(_typing: Any, scratch: Any, channel: Any, j: Any, k: Any) -> Any:
    """`at` for a scratch plane. Nothing checks j, nor k, for which its rows are padded."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> Any:
        return builder.load(_in_scratch(context, builder, scratch, values), align=_ALIGNMENT)

    return (F32(scratch, *[types.int64] * 3), generate) if _is_stack(scratch) else None


@intrinsic
def keep(_typing: Any, scratch: Any, channel: Any, j: Any, k: Any, lanes: Any) -> Any:
    """`put` for such a plane."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> None:
        builder.store(values[4], _in_scratch(context, builder, scratch, values), align=_ALIGNMENT)

    return (types.none(scratch, *[types.int64] * 3, F32), generate) if _is_stack(scratch) else None


@intrinsic
def put(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, k: Any, lanes: Any) -> Any:
    """Write the voxels from k on, as far as the row goes."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> None:
        (row, columns), k = _row(context, builder, stack, values[0], values[1:4], exists=True), values[4]
        start = builder.bitcast(builder.gep(row, [k]), F32.vector.as_pointer())
        bring_near(builder, row, builder.add(k, _INDEX(_AHEAD)))
        bits = builder.bitcast(values[5], F32.vector)
        with builder.if_else(_fits(builder, k, columns), likely=True) as (inside, at_an_end):
            with inside:
                builder.store(bits, start, align=_ALIGNMENT)
            with at_an_end:
                given = [bits, start, _INT(_ALIGNMENT), builder.not_(builder.or_(*_beyond(builder, k, columns)))]
                call(builder, "llvm.masked.store.v16f32.p0", ir.VoidType(), given)

    suits = _is_stack(stack) and stack.dtype == lanes.scalar
    return (types.none(stack, *[types.int64] * 4, lanes), generate) if suits else None


@intrinsic
def pairs(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, offsets: Any) -> Any:
    """The voxels that lie so far after the start of a row, and the voxel after each. Nothing checks the offsets."""

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        row, both = _row(context, builder, stack, values[0], values[1:4])[0], ir.VectorType(_INDEX, WIDTH)(None)
        for lane in map(_INT, range(WIDTH)):  # one load for two voxels
            place = builder.gep(row, [builder.zext(builder.extract_element(values[4], lane), _INDEX)])
            pair = builder.load(builder.bitcast(place, _INDEX.as_pointer()), align=_ALIGNMENT)
            both = builder.insert_element(both, pair, lane)
        both = builder.bitcast(both, ir.VectorType(ir.FloatType(), 2 * WIDTH))
        picks = (I32.vector(list(range(side, 2 * WIDTH, 2))) for side in (0, 1))
        halves = [builder.shuffle_vector(both, both, pick) for pick in picks]
        return context.make_tuple(builder, signature.return_type, halves)

    return (types.UniTuple(F32, 2)(stack, *[types.int64] * 3, I32), generate) if _is_stack(stack) else None


@intrinsic
def prefetch(_typing: Any, stack: Any, channel: Any, i: Any, j: Any, offsets: Any) -> Any:
    """Bring near what `pairs` would read. The processor cannot foresee scattered reads, and would wait for each."""

    def generate(context: Any, builder: Any, _signature: Any, values: Sequence[Any]) -> None:
        row = _row(context, builder, stack, values[0], values[1:4])[0]
        for lane in range(0, WIDTH, 3):
            bring_near(builder, row, builder.zext(builder.extract_element(values[4], _INT(lane)), _INDEX))

    return (types.none(stack, *[types.int64] * 3, I32), generate) if _is_stack(stack) else None
