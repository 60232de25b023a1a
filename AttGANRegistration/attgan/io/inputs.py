"""The inputs of a registration, from their files."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from attgan.io.points import read_points
from attgan.io.transforms import read_transform
from attgan.io.volumes import read_labels, read_mask, read_moving_labels, read_volume
from attgan.job import Inputs

# By a role, or its last word. All others are images.
_READERS: dict[str, Callable[[Path], Any]] = {
    "moving_labels": read_moving_labels,
    "labels": read_labels,
    "mask": read_mask,
    "ignore": read_mask,
    "points": read_points,
    "guides": read_points,
}


def read_input(role: str, path: Path) -> Any:
    return _READERS.get(role, _READERS.get(role.split("_")[-1], read_volume))(path)


def read_inputs(files: Mapping[str, Path], later_starts: Sequence[Path] = ()) -> Inputs:
    """`files` are keyed by `input_roles.ROLES`. `later_starts` follow the start transform, as in a list for ANTs."""
    parts = {role: read_input(role, path) for role, path in files.items() if role != "initial"}
    if "initial" in files:
        parts["initial"] = read_transform(files["initial"], *later_starts).as_mapping(parts["fixed"].grid)
    return Inputs(**parts)
