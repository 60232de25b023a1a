"""A training run's whole state in one file, so that a killed run goes on where it was."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from attgan import __version__, weights
from attgan.errors import InputError
from attgan.methods.gan.loading import ARCHITECTURE
from attgan.training.gan import Gan


@dataclass
class History:
    seconds: float = 0.0
    warm_up_steps: int = 0
    adversarial_steps: int = 0
    adversarial_seconds: float = 0.0
    log: list[dict[str, float]] = field(default_factory=list)


def checkpoint_path(model: Path) -> Path:
    return model.with_name(model.name + ".checkpoint")


def save_model(path: Path, gan: Gan, history: History, data: dict[str, Any]) -> None:
    weights.write_tensors(path, gan.state_dict(), _describe(gan, history, data))


def save_checkpoint(path: Path, gan: Gan, history: History, data: dict[str, Any]) -> None:
    tensors = dict(gan.state_dict())
    for number, optimiser in enumerate(gan.optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimisers.{number}.{parameter}.{name}": value for name, value in state.items()}
    weights.write_tensors(path, tensors, _describe(gan, history, data))


def check_resumable(path: Path, recipe: dict[str, Any]) -> None:
    """Only the length of a run, and where and how it computes, may change when it resumes."""
    stored = weights.read_tensors(path)[1].get("recipe", {})
    for name, value in recipe.items():
        if name not in ("minutes", "device", "bfloat16") and stored.get(name) != value:
            raise InputError(
                f"{path} holds an unfinished run with {name} = {stored.get(name)!r}, not {value!r}; "
                "give the same settings to resume it, or delete it to start again"
            )


def load_checkpoint(path: Path, gan: Gan, data: dict[str, Any]) -> History:
    tensors, description = weights.read_tensors(path)
    if description["training_data"] != data:
        raise InputError(f"{path} holds an unfinished run on other scans; delete it to start again")
    gan.load_state_dict({name: tensors[name] for name in gan.state_dict()})
    for number, optimiser in enumerate(gan.optimisers):
        state: dict[int, dict[str, Any]] = {}
        for key, tensor in weights.with_prefix(tensors, f"optimisers.{number}.").items():
            parameter, name = key.split(".")
            state.setdefault(int(parameter), {})[name] = tensor
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return History(**description["history"])


def _describe(gan: Gan, history: History, data: dict[str, Any]) -> dict[str, Any]:
    return {
        "architecture": {"name": ARCHITECTURE, "width": gan.generator.width},
        "recipe": asdict(gan.recipe),
        "training_data": data,
        "history": asdict(history),
        "attgan_version": __version__,
    }
