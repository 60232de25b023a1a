"""Keeps compiled loops on disk.

Numba's own cache ends the run on a full disk, and would execute machine code whose bytes have changed. This one has a
checked file for each loop and signature, and no index for two processes to disagree on.
"""

from __future__ import annotations

import functools
import hashlib
import pickle
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import llvmlite
import numba
from llvmlite import binding, ir
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.misc.appdirs import user_cache_dir

from attgan.system.cache import read_entry, write_entry

_SOURCES = Path(__file__).parent / "fused"
_TOOLS = (sys.implementation.cache_tag, numba.__version__, llvmlite.__version__)


class LoopCache(NullCache):
    """What Numba asks before it compiles a loop, and tells afterwards. Whatever goes wrong here, the loop compiles."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._name = f"{function.__module__.rpartition('.')[2]}.{function.__name__}"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that compiled code needs; Numba's own cache loads the whole compiler
        with suppress(Exception):
            name = self._file_name(signature, context.codegen())
            users = _users_folder()
            content = (users and read_entry(users / name)) or read_entry(_writable_folder() / name)
            if content:
                return CompileResult._rebuild(context, *pickle.loads(content))
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        with suppress(Exception):
            if not result.library.has_dynamic_globals:  # addresses that hold in this process only
                path = _writable_folder() / self._file_name(signature, result.codegen)
                (name, kind, (machine_code, _)), *rest = result._reduce()
                library = name, kind, (machine_code, _only_naming(result.fndesc.llvm_cpython_wrapper_name))
                write_entry(path, serialize.dumps((library, *rest)))

    def _file_name(self, signature: Any, generator: Any) -> str:
        key = repr((_TOOLS, generator.magic_tuple(), [str(kind) for kind in signature]))
        return f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.nbc"


def _only_naming(entry_point: str) -> bytes:
    """In place of a loop's bitcode, which takes most of the time to load. Only a loop that called it would need it."""
    module = ir.Module()
    ir.IRBuilder(ir.Function(module, ir.FunctionType(ir.VoidType(), []), entry_point).append_basic_block()).ret_void()
    return bytes(binding.parse_assembly(str(module)).as_bitcode())


def claim(name: str) -> bool:
    """True for the first process that asks, if this cache can be written."""
    with suppress(OSError):
        _writable_folder().mkdir(0o700, parents=True, exist_ok=True)
        (_writable_folder() / name).touch(exist_ok=False)
        return True
    return False


def _folder_name() -> str:
    """It follows every source, since a loop holds the code that it calls in other files."""
    sources = b"".join(file.read_bytes() for file in sorted(_SOURCES.glob("*.py")))
    return f"kernels-{hashlib.sha256(sources).hexdigest()[:12]}"


_FOLDER_NAME = _folder_name()  # now, while the files are those that are being imported


@functools.cache
def _users_folder() -> Path | None:
    """The first choice, since an install may be read-only. None for a user without a home."""
    if numba.config.CACHE_DIR:
        return Path(numba.config.CACHE_DIR, _FOLDER_NAME).absolute()
    folder = Path(user_cache_dir("attgan", False), _FOLDER_NAME)
    return folder if folder.is_absolute() else None


@functools.cache
def _writable_folder() -> Path:
    """The user's, or else one in the install, which may refuse too."""
    if folder := _users_folder():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=folder).close()
            return folder
    return _SOURCES / "__pycache__" / _FOLDER_NAME
