"""The inner loops, behind one interface: torch for every device (the reference), Numba for the CPU."""

from __future__ import annotations

from contextlib import suppress

import torch

from attgan.kernels.gpu import GpuKernels
from attgan.kernels.reference import Kernels

__all__ = ["Kernels", "kernels_for"]


def kernels_for(device: torch.device) -> Kernels:
    """The fastest kernels for a device."""
    if device.type == "cpu":
        with suppress(ImportError):  # Numba is absent, or refuses this numpy
            from attgan.kernels.fused import FusedKernels

            return FusedKernels(device)
    return GpuKernels(device) if device.type == "cuda" else Kernels(device)
