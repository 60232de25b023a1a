"""The inner loops, behind one interface: torch for every device (the reference), Numba for the CPU."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["Kernels", "kernels_for", "torch_kernels_for"]

if TYPE_CHECKING:
    from attgan.kernels.choice import kernels_for, torch_kernels_for
    from attgan.kernels.reference import Kernels
else:

    def __getattr__(name: str) -> object:
        """They import torch, for which `compiling_ahead` must not wait."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.choice"), name)
