"""How the loops are compiled, and where they are kept."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import event
from numba.misc.appdirs import user_cache_dir

Function = TypeVar("Function", bound=Callable[..., Any])

_FAST_MATH = {"contract", "reassoc", "arcp", "nsz", "afn"}  # NaN keeps its meaning, so a clamp still catches it
_OPTIONS = {"fastmath": _FAST_MATH, "error_model": "numpy", "no_cfunc_wrapper": True}


def _cache_folder() -> Path:
    """The user's, since an install may be read-only. Numba would miss a change in a file that a loop calls into."""
    sources = b"".join(file.read_bytes() for file in sorted(Path(__file__).parent.glob("*.py")))
    base = numba.config.CACHE_DIR or user_cache_dir("attgan", False)
    return Path(base, f"kernels-{hashlib.sha256(sources).hexdigest()[:12]}")


CACHE = _cache_folder()


def compiled(function: Function) -> Function:
    """A loop that Python calls."""
    loop, theirs = numba.njit(function, nogil=True, **_OPTIONS), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(CACHE)
    with suppress(RuntimeError):  # with nowhere to write, each process compiles for itself
        loop.enable_caching()
    numba.config.CACHE_DIR = theirs
    return loop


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
