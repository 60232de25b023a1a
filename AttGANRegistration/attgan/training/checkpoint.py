"""A training run's whole state in one file, so that a killed run goes on where it was."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from torch import Tensor

from attgan import __version__
from attgan.errors import InputError
from attgan.methods import weights
from attgan.methods.gan.loading import load_model
from attgan.methods.weights import fill
from attgan.migrations import is_newer_weight, model_tensor
from attgan.training.gan import Gan, architecture_of
from attgan.training.recipe import Recipe
from attgan.training.schedule import History

Stored = tuple[dict[str, Tensor], dict[str, Any]]
_FREE_TO_CHANGE = ("minutes", "patience", "device", "bfloat16")


def checkpoint_path(model: Path) -> Path:
    return model.with_name(model.name + ".checkpoint")


def save_model(path: Path, gan: Gan, history: History, data: dict[str, Any]) -> None:
    weights.write_tensors(path, gan.state_dict(), _describe(gan, history, data))


def save_checkpoint(path: Path, gan: Gan, history: History, data: dict[str, Any], fingerprint: str) -> None:
    tensors = dict(gan.state_dict())
    for number, optimiser in enumerate(gan.optimisers):
        for parameter, state in optimiser.state_dict()["state"].items():
            tensors |= {f"optimisers.{number}.{parameter}.{name}": value for name, value in state.items()}
    weights.write_tensors(path, tensors, {**_describe(gan, history, data), "fingerprint": fingerprint})


def read_checkpoint(path: Path, recipe: Recipe, data: dict[str, Any], fingerprint: str) -> Stored:
    """Only the length of a run, and where and how it computes, may change when it resumes."""
    try:
        tensors, description = weights.read_tensors(path)
    except InputError as error:
        raise InputError(f"{error}; restore this checkpoint, or delete it to start again") from error
    stored = _stored_recipe(Recipe()) | description.get("recipe", {})  # format 1 lacks the newer settings
    for name, value in _stored_recipe(recipe).items():
        if name not in _FREE_TO_CHANGE and stored[name] != value:
            raise InputError(
                f"{path} holds an unfinished run with {name} = {stored[name]!r}, not {value!r}; "
                "give the same settings to resume it, or delete it to start again"
            )
    same_counts = all(description["training_data"][name] == value for name, value in data.items())
    if not same_counts or description.get("fingerprint", fingerprint) != fingerprint:
        raise InputError(f"{path} holds an unfinished run on other scans; delete it to start again")
    return tensors, description


def restore(gan: Gan, tensors: dict[str, Tensor], description: dict[str, Any]) -> History:
    fill(gan, tensors, description)
    for number, optimiser in enumerate(gan.optimisers):
        # The state of a second generator, which earlier formats had, comes last and is left out.
        named = (gan.generators, gan.discriminators)[number].named_parameters()
        parameters = [parameter for name, parameter in named if not is_newer_weight(name, description)]
        state: dict[int, dict[str, Any]] = {}
        for place, parameter in enumerate(parameters):
            for name, tensor in weights.with_prefix(tensors, f"optimisers.{number}.{place}.").items():
                state.setdefault(place, {})[name] = model_tensor(tensor, parameter, description)
        optimiser.load_state_dict({**optimiser.state_dict(), "state": state})
    return History(**description["history"])


def read_start(recipe: Recipe) -> Stored:
    """The model to fine-tune."""
    shipped = weights.PUBLISHED_MODEL if recipe.preset == "published" else weights.SHIPPED_MODEL
    path = shipped if recipe.start_from == "shipped" else Path(recipe.start_from)
    found = load_model(path, "cpu").architecture
    wanted = architecture_of(recipe)
    if replace(found, halfway=wanted.halfway) != wanted:
        raise InputError(f"{path} holds a {found}, and these settings train a {wanted}")
    return weights.read_tensors(path)


def _stored_recipe(recipe: Recipe) -> dict[str, Any]:
    # Without the folder: a model gets passed on, and a path names its owner.
    return {**asdict(recipe), "start_from": Path(recipe.start_from).name}


def _describe(gan: Gan, history: History, data: dict[str, Any]) -> dict[str, Any]:
    return {
        "architecture": asdict(architecture_of(gan.recipe)),
        "recipe": _stored_recipe(gan.recipe),
        "training_data": data,
        "history": asdict(history),
        "attgan_version": __version__,
    }
