"""Which kernels serve a device."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor

from attgan.errors import NumbaFailure
from attgan.kernels import nudging
from attgan.kernels.gpu import GpuKernels
from attgan.kernels.reference import Kernels

_SWEEPS_ON_A_GPU = 20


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
        self.on_host().assist_numpy()

    def nudge_open(
        self, field: Tensor, least: Tensor, floor: float, moved: Tensor, on_round: Callable[[], None]
    ) -> None:
        """The last few folds can take hundreds of sweeps. Each is hundreds of launches, and quick for Numba."""
        if nudging.nudge_open(field, least, floor, moved, on_round, _SWEEPS_ON_A_GPU):
            return
        on_host, has_moved = field.cpu(), moved.cpu()
        self.on_host().nudge_open(on_host, self.least_determinant(field).cpu(), floor, has_moved, on_round)
        field.copy_(on_host.to(field.device))
        moved.copy_(has_moved.to(field.device))
