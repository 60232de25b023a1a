"""The ways a run ends early without being at fault."""

import errno
import re

from attgan.system.memory import has_address_limit

NO_MEMORY = "there is not enough memory; crop the images or resample them to larger voxels"

# Compiled libraries have no class for it, only their words.
_WORDS_FOR_NO_MEMORY = (
    "DefaultCPUAllocator",  # torch, on every system
    "out of memory|not enough memory|(can't|cannot|could not|failed to) allocate memory",
    "bad_alloc|bad allocation",  # C++; the second is its wording on Windows
    "could not (create|execute) a primitive$|could not create a memory",  # oneDNN, which drops the status
    "paging file is too small",  # loading a library on Windows
)
# These have other causes too, such as a disk that may hold no programs.
_WORDS_UNDER_A_LIMIT = (
    "failed to map segment|cannot map zero-fill pages",  # loading a library
    "can't start new thread",
    "without exception set|without setting an exception",  # Python, with no room for its own error
)
_WINDOWS_CODES = (8, 14, 1455)  # its words are in the user's language


class InputError(ValueError):
    """The input cannot be used. The message names it and the cause, and is shown to the user as it is."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the run."""


class NumbaFailure(Exception):
    """Numba cannot be imported, or cannot compile a kernel; its own error is the cause. `fallback` answers it."""


def is_out_of_memory(error: BaseException | None) -> bool:
    """Whether this error, or one that led to it, is some library's way of raising `MemoryError`."""
    if error is None or isinstance(error, InputError):
        return False
    if isinstance(error, MemoryError):
        return True
    if isinstance(error, OSError) and error.errno is not None:  # its text holds a file's name, which may say anything
        return error.errno == errno.ENOMEM or getattr(error, "winerror", None) in _WINDOWS_CODES
    if isinstance(error, (RuntimeError, ImportError, OSError, SystemError)):
        words = "|".join(_WORDS_FOR_NO_MEMORY + (_WORDS_UNDER_A_LIMIT if has_address_limit() else ()))
        if re.search(words, str(error), re.IGNORECASE | re.MULTILINE):
            return True
    return is_out_of_memory(error.__cause__ or error.__context__)
