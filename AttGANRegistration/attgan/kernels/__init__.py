"""The inner loops, behind one interface: torch for every device (the reference), Numba for the CPU."""

from __future__ import annotations

from contextlib import suppress

import torch

from attgan.errors import NumbaFailure
from attgan.kernels.gpu import GpuKernels
from attgan.kernels.reference import Kernels

__all__ = ["Kernels", "kernels_for", "torch_kernels_for"]


def kernels_for(device: torch.device) -> Kernels:
    """The fastest kernels for a device. This, and any kernel of theirs, may raise `NumbaFailure`."""
    if device.type != "cpu":
        return _GpuBesideNumba(device)
    try:
        from attgan.kernels.fused import FusedKernels
    except Exception as error:  # it may be absent, refuse this numpy, or fail to load LLVM
        raise NumbaFailure from error
    return FusedKernels(device)


def torch_kernels_for(device: torch.device) -> Kernels:
    """The fastest kernels that need no Numba."""
    return Kernels(device) if device.type == "cpu" else GpuKernels(device)


class _GpuBesideNumba(GpuKernels):
    def on_host(self) -> Kernels:
        return kernels_for(torch.device("cpu"))

    def assist_numpy(self) -> None:
        with suppress(NumbaFailure):
            self.on_host().assist_numpy()
