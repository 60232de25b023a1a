"""The inputs of a registration, from their files."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from attgan.io.points import read_points
from attgan.io.transforms import read_transform
from attgan.io.volumes import read_labels, read_volume
from attgan.job import Inputs

# By the last word of a role. All others are images.
_READERS: dict[str, Callable[[Path], Any]] = {"labels": read_labels, "points": read_points, "initial": read_transform}


def read_input(role: str, path: Path) -> Any:
    return _READERS.get(role.split("_")[-1], read_volume)(path)


def read_inputs(files: Mapping[str, Path]) -> Inputs:
    """`files` are keyed by `input_roles.ROLES`."""
    parts = {role: read_input(role, path) for role, path in files.items()}
    if "initial" in parts:
        parts["initial"] = parts["initial"].as_mapping(parts["fixed"].grid)
    return Inputs(**parts)
