"""How the loops are compiled."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.core.compiler import Compiler

from attgan.errors import NumbaFailure
from attgan.kernels.caching import LoopCache

Function = TypeVar("Function", bound=Callable[..., Any])

_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # NaN keeps its meaning, so a clamp still catches it
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


class _LightCompiler(Compiler):
    """Code in lanes is vectorised already. Optimising it fully takes half as long again, and makes it no faster."""

    def compile_extra(self, function: Callable[..., Any]) -> Any:
        usual = numba.config.OPT  # Numba compiles one thing at a time, so nobody else sees this change
        numba.config.OPT = type(usual)(1)
        try:
            return super().compile_extra(function)
        finally:
            numba.config.OPT = usual


def compiled(function: Function) -> Function:
    """A loop that Python calls. It makes no arrays, and raises `NumbaFailure` if it cannot be compiled."""
    return _compiled(function, pipeline_class=_LightCompiler, _nrt=False)


def auto_vectorised(function: Function) -> Function:
    """`compiled`, for a loop over plain numbers that the compiler has to vectorise. It may make arrays."""
    return _compiled(function)


def _compiled(function: Function, **options: Any) -> Function:
    loop = numba.njit(function, nogil=True, **_OPTIONS, **options)
    loop._cache = LoopCache(function)

    def call(*arguments: Any) -> Any:
        try:
            return loop(*arguments)
        except Exception as error:  # the loops raise nothing themselves, and the compiler has no one class
            raise NumbaFailure from error

    return cast(Function, call)


def inlined(function: Function) -> Function:
    """A part of such loops."""
    part = numba.njit(function, forceinline=True, no_cpython_wrapper=True, _nrt=False, **_OPTIONS)
    typed_for = part.get_call_template
    # Numba would compile it again for each constant that it is called with.
    part.get_call_template = lambda kinds, named: typed_for([numba.types.unliteral(it) for it in kinds], named)
    return part


@contextmanager
def announcing_compilation(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` whenever a loop is not in the cache, but only in this thread."""
    caller = threading.get_ident()

    class Listener(event.Listener):
        def on_start(self, _event: event.Event) -> None:
            if threading.get_ident() == caller:
                announce()

        def on_end(self, _event: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
