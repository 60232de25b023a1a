"""Model files: safetensors, with a JSON description in the metadata. Nothing is ever unpickled."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import safetensors
from safetensors.numpy import save
from torch import Tensor, nn

from attgan.errors import InputError, is_out_of_memory
from attgan.kernels.bridge import to_array
from attgan.migrations import MODEL_FORMAT, is_newer_weight, model_tensor
from attgan.system.atomic import staging_folder
from attgan.system.json_text import parse_json

SHIPPED = Path(__file__).parents[1] / "models"
SHIPPED_MODEL = SHIPPED / "brain.safetensors"
PUBLISHED_MODEL = SHIPPED / "brain-published.safetensors"
_KEY = "attgan"
_NOT_OURS = "this is not a whole model file from `attgan train`"


def write_tensors(path: Path, tensors: dict[str, Tensor], description: dict[str, Any]) -> None:
    """Replace the file in one step, so that a kill leaves the old one whole."""
    arrays = {name: to_array(tensor) for name, tensor in tensors.items()}
    content = save(arrays, {_KEY: json.dumps({"format_version": MODEL_FORMAT, **description})})
    with staging_folder(path.parent) as staging:
        (staging / path.name).write_bytes(content)
        (staging / path.name).replace(path)


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    if path.is_dir():
        raise InputError(f"{path}: this is a folder, not a model file")
    if not path.is_file():
        raise InputError(f"{path}: there is no such model file")
    if not path.stat().st_size:
        raise InputError(f"{path}: the model file is empty")
    try:
        with safetensors.safe_open(path, "pt") as file:
            description = parse_json((file.metadata() or {})[_KEY])
            version = int(description["format_version"])
            tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118 (not a dict)
    except OSError as error:
        if is_out_of_memory(error):
            raise
        raise InputError(f"{path}: the model file cannot be read ({error.strerror or error})") from error
    except safetensors.SafetensorError as error:
        raise InputError(f"{path}: {_NOT_OURS}: it is truncated, or not in the safetensors format") from error
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path}: {_NOT_OURS}: it lacks attgan's description of the network") from error
    if version > MODEL_FORMAT:
        raise InputError(f"{path}: this model has format version {version} and needs a newer attgan")
    return tensors, description


def with_prefix(tensors: dict[str, Tensor], prefix: str) -> dict[str, Tensor]:
    """The tensors whose names start with the prefix, named without it."""
    return {name.removeprefix(prefix): tensor for name, tensor in tensors.items() if name.startswith(prefix)}


def fill(network: nn.Module, tensors: dict[str, Tensor], description: dict[str, Any], prefix: str = "") -> None:
    own = network.state_dict()
    wanted = [name for name in own if not is_newer_weight(name, description)]
    stored = {name: model_tensor(tensors[prefix + name], own[name], description) for name in wanted}
    network.load_state_dict(own | stored)
