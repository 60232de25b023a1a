"""Between numpy and torch without `Tensor.numpy` or `from_numpy`, which raise in torch 2.2 beside NumPy 2."""

from __future__ import annotations

import numpy as np
import torch


def to_tensor(array: np.ndarray, device: torch.device | str = "cpu") -> torch.Tensor:
    """A float32 tensor. On the CPU it may share the array's memory."""
    array = np.require(array, np.float32, ["C", "W"])
    return torch.frombuffer(array.data, dtype=torch.float32).view(array.shape).to(device)


def constant(numbers: np.ndarray, device: torch.device) -> torch.Tensor:
    """A few numbers, sent without waiting for the device to finish its work."""
    return torch.tensor(numbers.tolist(), dtype=torch.float32).to(device, non_blocking=True)


class _Memory:
    """Shows a tensor's memory to numpy, and keeps it alive as long as the array is."""

    def __init__(self, tensor: torch.Tensor) -> None:
        self.tensor = tensor
        self.__array_interface__ = {
            "version": 3,
            "shape": tuple(tensor.shape),
            "typestr": np.dtype(np.float32).str,
            "data": (tensor.data_ptr(), False),
        }


def to_array(tensor: torch.Tensor) -> np.ndarray:
    """A float32 array. It shares the memory of a contiguous float32 tensor on the CPU."""
    return np.asarray(_Memory(tensor.detach().to("cpu", torch.float32).contiguous()))
