"""How a loop is spread over the cores: in slabs of its first axis, each taken by whichever thread is free.

On Linux these are torch's own OpenMP threads. They are still awake from its last operation, where waking a Python
thread takes as long as a small loop does. Numba's `parallel=True` would compile several times slower.
"""

from __future__ import annotations

import ctypes
import math
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from attgan.kernels.fused.recycling import aligned

Team = tuple[int, int, int, int]
"""A loop's last argument. Either the address of OpenMP's fork, and how many threads, planes and slabs there are; or 0,
and what `own_slab` returns."""
Shape = tuple[int, ...]

_POOL = ThreadPoolExecutor(thread_name_prefix="attgan")
_SLABS_PER_THREAD = 4
_WORTH_OPENMP, _WORTH_THE_POOL = 1_000, 20_000  # voxels for each thread
_INDEX, _INT, _ADDRESS = ir.IntType(64), ir.IntType(32), ir.IntType(8).as_pointer()
_WORK = ir.FunctionType(ir.VoidType(), [_ADDRESS])
_FORKING = ir.FunctionType(ir.VoidType(), [_WORK.as_pointer(), _ADDRESS, _INT, _INT])


def _openmp_fork() -> int:
    """Its address among the libraries that torch has loaded, or 0."""
    if sys.platform != "linux":
        return 0
    fork = getattr(ctypes.CDLL(torch._C.__file__), "GOMP_parallel", 0)
    return ctypes.cast(fork, ctypes.c_void_p).value or 0


_FORK = _openmp_fork()


def over_planes(
    loop: Callable[..., None],
    shape: Sequence[int],
    *arguments: Any,
    scratch: Sequence[Shape] = (),
    uneven: bool = False,
) -> None:
    """Call `loop(*arguments, *scratch, team)` for the first axis of `shape`, with as many threads as torch uses.

    `scratch` lists the shapes of what each thread needs for itself. The loop gets them as arrays [thread, *shape].
    If the planes hold `uneven` work, each is a slab of its own.
    """
    planes = shape[0]
    worth = _WORTH_OPENMP if _FORK else _WORTH_THE_POOL
    threads = max(min(torch.get_num_threads(), planes, math.prod(shape) // worth), 1)
    count = planes if uneven else threads * max(min(_SLABS_PER_THREAD, planes // (16 * threads)), 1)
    given = (*arguments, *[aligned(threads, *part) for part in scratch])
    if threads == 1:
        loop(*given, alone(planes))
    elif _FORK:
        loop(*given, (_FORK, threads, planes, count))
    else:
        _in_the_pool(lambda team: loop(*given, team), threads, planes, count)


def alone(planes: int) -> Team:
    return 0, 0, 0, planes


def _in_the_pool(loop: Callable[[Team], None], threads: int, planes: int, count: int) -> None:
    slabs = iter(range(count))

    def work(thread: int) -> None:
        for slab in slabs:
            loop((0, thread, planes * slab // count, planes * (slab + 1) // count))

    others = [_POOL.submit(work, thread) for thread in range(1, threads)]
    try:
        work(0)
    finally:
        for other in others:
            other.result()


@intrinsic
def own_slab(_typing: Any, team: Any) -> Any:
    """A loop's first statement: the number of this thread, and the planes at which it starts and stops.

    Given a whole team, it has the threads call the loop again for each slab, and then returns no planes.
    """

    def generate(context: Any, builder: Any, signature: Any, values: Sequence[Any]) -> Any:
        fork, *slab = cgutils.unpack_tuple(builder, values[0])
        leads = builder.icmp_unsigned("!=", fork, _INDEX(0))
        with builder.if_then(leads):
            # Numba passes a tuple as its members. The two zeros count the threads and the slabs that are taken.
            shared = [_INDEX(0), _INDEX(0), *slab, *builder.function.args[: -len(team)]]
            packed = cgutils.make_anonymous_struct(builder, shared)
            frame = builder.bitcast(cgutils.alloca_once_value(builder, packed), _ADDRESS)
            work = _thread_of(builder.function, packed.type)
            # All of torch's threads come, since OpenMP would end those that a smaller team leaves out.
            builder.call(builder.inttoptr(fork, _FORKING.as_pointer()), [work, frame, _INT(0), _INT(0)])
        return context.make_tuple(builder, signature.return_type, [builder.select(leads, _INDEX(0), it) for it in slab])

    return types.UniTuple(types.int64, 3)(team), generate


def _thread_of(loop: Any, frame_type: Any) -> Any:
    """What each thread runs: it calls the loop for the next slab, until none is left. A spare one leaves."""
    work = ir.Function(loop.module, _WORK, f"{loop.name}.thread")
    work.linkage = "internal"
    entry, taking, working, done = (work.append_basic_block() for _ in range(4))
    builder = ir.IRBuilder(entry)
    frame = builder.bitcast(work.args[0], frame_type.as_pointer())
    arrived, slabs, *rest = (cgutils.gep_inbounds(builder, frame, 0, it) for it in range(len(frame_type)))
    threads, planes, count, *arguments = map(builder.load, rest)
    thread = builder.atomic_rmw("add", arrived, _INDEX(1), "monotonic")
    builder.cbranch(builder.icmp_signed("<", thread, threads), taking, done)

    builder.position_at_end(taking)
    slab = builder.atomic_rmw("add", slabs, _INDEX(1), "monotonic")
    builder.cbranch(builder.icmp_signed("<", slab, count), working, done)

    builder.position_at_end(working)
    start, stop = (builder.sdiv(builder.mul(planes, it), count) for it in (slab, builder.add(slab, _INDEX(1))))
    builder.call(loop, [*arguments, _INDEX(0), thread, start, stop], attrs=("noinline",))
    builder.branch(taking)

    builder.position_at_end(done)
    builder.ret_void()
    return work
