"""Which device computes."""

from __future__ import annotations

import torch

from attgan.errors import InputError


def choose_device(name: str) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise InputError(f"the device cuda was asked for, but torch {torch.__version__} finds no CUDA GPU")
    return torch.device("cpu")
