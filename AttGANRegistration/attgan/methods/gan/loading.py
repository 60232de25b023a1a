"""Networks from model files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from attgan.errors import InputError, is_out_of_memory
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.published import UNet
from attgan.methods.perceptual.network import Perception
from attgan.methods.weights import SHIPPED, read_tensors

COARSE_TO_FINE, PUBLISHED = "coarse-to-fine attention U-Net", "published attention U-Net"


@dataclass(frozen=True)
class Architecture:
    name: str
    dimensions: int = 3
    gated: bool = True

    def __str__(self) -> str:
        return f"{self.dimensions}D {self.name}{'' if self.gated else ' without gates'}"

    @classmethod
    def described_by(cls, description: dict[str, Any]) -> Architecture:
        stored = description["architecture"]
        return cls(stored["name"]) if description["format_version"] == 1 else cls(**stored)

    def generators(self) -> nn.ModuleList:
        """One for each way, untrained."""
        if self.name == PUBLISHED and self.dimensions in (2, 3):
            return nn.ModuleList(UNet(self.dimensions, gated=self.gated) for _ in range(2))
        if (self.name, self.dimensions) == (COARSE_TO_FINE, 3):
            return nn.ModuleList(Generator(gated=self.gated) for _ in range(2))
        raise KeyError(self.name)


@dataclass(frozen=True, eq=False)
class Model:
    """The first generator registers moving to fixed. `spacing` is the voxel size of the training, in mm."""

    architecture: Architecture
    generators: nn.ModuleList
    spacing: float


def load_model(path: Path, device: torch.device | str) -> Model:
    tensors, description = read_tensors(path)
    try:
        architecture, spacing = Architecture.described_by(description), float(description["recipe"]["spacing"])
        generators = architecture.generators()
        fill(generators, tensors, description, "generators.")
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(f"{path}: this model holds no generator that this attgan knows") from error
    if not all(weight.isfinite().all() for weight in generators.parameters()):
        raise InputError(f"{path}: some of this model's weights are not numbers")
    return Model(architecture, generators.to(device).eval(), spacing)


def load_perception(dimensions: int, device: torch.device) -> Perception:
    network = Perception(dimensions)
    fill(network, *read_tensors(SHIPPED / f"perception-{dimensions}d.safetensors"))
    return network.requires_grad_(False).eval().to(device, memory_format=torch.channels_last_3d)  # type: ignore[call-overload]


def fill(network: nn.Module, tensors: dict[str, Tensor], description: dict[str, Any], prefix: str = "") -> None:
    wanted = network.state_dict().items()
    network.load_state_dict({name: upgraded(tensors[prefix + name], like, description) for name, like in wanted})


def upgraded(stored: Tensor, like: Tensor, description: dict[str, Any]) -> Tensor:
    """Format 1 lacks the generator's last inputs and its last output. With zeros there, it computes what it did."""
    if description["format_version"] > 1 or stored.ndim != like.ndim:
        return stored
    missing = [max(wanted - size, 0) for size, wanted in zip(stored.shape, like.shape, strict=True)]
    return functional.pad(stored, [amount for count in reversed(missing) for amount in (0, count)])
