"""Generators from model files."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from attgan.errors import InputError, is_out_of_memory
from attgan.methods.gan.generator import Generator
from attgan.methods.gan.published import UNet
from attgan.methods.weights import PUBLISHED_MODEL, SHIPPED_MODEL, fill, read_tensors
from attgan.migrations import model_architecture
from attgan.settings import Settings

COARSE_TO_FINE, PUBLISHED = "coarse-to-fine attention U-Net", "published attention U-Net"


@dataclass(frozen=True)
class Architecture:
    name: str
    dimensions: int = 3
    gated: bool = True
    halfway: bool = False  # whether both images move, so that one generator serves both ways

    def __str__(self) -> str:
        return f"{self.dimensions}D {self.name}{'' if self.gated else ' without gates'}"

    @classmethod
    def described_by(cls, description: dict[str, Any]) -> Architecture:
        return cls(**model_architecture(description))

    def generators(self) -> nn.ModuleList:
        """Untrained. The first registers moving to fixed, and the last is trained the other way."""
        if self.name == PUBLISHED and self.dimensions in (2, 3):
            return nn.ModuleList(UNet(self.dimensions, gated=self.gated) for _ in range(2))
        if (self.name, self.dimensions) == (COARSE_TO_FINE, 3):
            return nn.ModuleList([Generator(gated=self.gated, halfway=self.halfway)])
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
        architecture = Architecture.described_by(description)
        spacing = float(description["recipe"]["spacing"])
        generators = architecture.generators()
        fill(generators, tensors, description, "generators.")
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        if is_out_of_memory(error):
            raise
        raise InputError(f"{path}: this model holds no generator that this attgan knows") from error
    if not all(weight.isfinite().all() for weight in generators.parameters()):
        raise InputError(f"{path}: some of this model's weights are not numbers")
    return Model(architecture, generators.to(device).eval(), spacing)


def model_for(settings: Settings, device: torch.device) -> Model:
    published = settings.recipe == "published"
    path = Path(settings.model or (PUBLISHED_MODEL if published else SHIPPED_MODEL))
    model = load_model(path, device)
    if published and model.architecture.name != PUBLISHED:
        raise InputError(f"{path} holds a {model.architecture}, which the published recipe cannot run")
    return model
