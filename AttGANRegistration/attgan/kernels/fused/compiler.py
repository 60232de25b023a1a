"""How the loops are compiled."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

from attgan.errors import NumbaFailure
from attgan.kernels.caching import LoopCache

Function = TypeVar("Function", bound=Callable[..., Any])

_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # NaN keeps its meaning, so a clamp still catches it
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def compiled(function: Function) -> Function:
    """A loop that Python calls. It raises `NumbaFailure` if it cannot be compiled for its arguments."""
    loop = numba.njit(function, nogil=True, **_OPTIONS)
    loop._cache = LoopCache(function)

    def call(*arguments: Any) -> Any:
        try:
            return loop(*arguments)
        except Exception as error:  # the loops raise nothing themselves, and the compiler has no one class
            raise NumbaFailure from error

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """A part of such loops."""
    return numba.njit(function, forceinline=True, no_cpython_wrapper=True, **_OPTIONS)


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` whenever a loop is not in the cache."""

    class Listener(event.Listener):
        def on_start(self, _event: event.Event) -> None:
            announce()

        def on_end(self, _event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
