"""A generator from a model file."""

from __future__ import annotations

from pathlib import Path

import torch

from attgan.errors import InputError
from attgan.methods.gan.generator import Generator
from attgan.weights import read_tensors, with_prefix

ARCHITECTURE = "coarse-to-fine attention U-Net"


def load_generator(path: Path, device: torch.device) -> Generator:
    """The generator that registers moving to fixed."""
    tensors, description = read_tensors(path)
    weights = with_prefix(tensors, "generators.0.")
    try:
        if description["architecture"]["name"] != ARCHITECTURE:
            raise KeyError("architecture")
        generator = Generator(len(weights["fine.0.bias"]))
        generator.load_state_dict(weights)
    except (KeyError, TypeError, RuntimeError) as error:
        raise InputError(f"{path}: this model does not hold a {ARCHITECTURE}") from error
    if not all(tensor.isfinite().all() for tensor in weights.values()):
        raise InputError(f"{path}: some of this model's weights are not numbers")
    return generator.to(device).eval()
