"""Checks of a caller's arguments. Each refusal names the argument, and what it takes."""

from __future__ import annotations

import difflib
import inspect
import os
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import fields
from numbers import Integral
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from attgan.errors import InputError
from attgan.io.images.stacks import InMemory
from attgan.io.in_memory.conversion import as_source
from attgan.io.input_file import as_path, described
from attgan.io.tables.label_names import read_label_names
from attgan.job import Points
from attgan.settings import Settings

PathLike: TypeAlias = "str | os.PathLike[str]"
Image: TypeAlias = Any
"""A path, a SimpleITK, nibabel or ANTs image, or a `Volume`."""
PointList: TypeAlias = Any
"""A path, or an array of RAS millimetres shaped [count, 3]."""
LabelNames: TypeAlias = "PathLike | Mapping[int, str]"

SETTINGS = tuple(declared.name for declared in fields(Settings))


def wrong(name: str, accepted: str, value: object) -> InputError:
    return InputError(f"{name} must be {accepted}, not {described(value)}")


def check_keywords(function: Callable[..., object], given: Iterable[str], known: Collection[str] = ()) -> None:
    """`given` are those that the function gathers under **, of which it takes the `known` ones."""
    for keyword in given:
        if keyword not in known:
            own = [it.name for it in inspect.signature(function).parameters.values() if it.kind != it.VAR_KEYWORD]
            close = difflib.get_close_matches(keyword, [*own, *known], 1)
            advice = f"did you mean {close[0]!r}?" if close else f"it takes {', '.join([*own, *known])}"
            raise InputError(f"{function.__name__} has no argument {keyword!r}; {advice}")


def check_flags(**flags: object) -> None:
    for name, value in flags.items():
        if not isinstance(value, bool | np.bool_):
            raise wrong(name, "True or False", value)


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise wrong(name, f"one of {', '.join(choices)}", value)


def whole_number(name: str, value: Any, accepted: str = "a whole number") -> int:
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise wrong(name, accepted, value)
    return int(value)


def whole_numbers(name: str, value: object, accepted: str) -> list[int]:
    """One, or any collection of them."""
    if isinstance(value, np.ndarray):
        value = value.tolist()
    listed = value if isinstance(value, list | tuple | set | range) else [value]
    return [whole_number(name, number, accepted) for number in listed]


def as_points(name: str, value: Any) -> Path | Points:
    if isinstance(value, str | os.PathLike):
        return as_path(name, value)
    names = value.names if isinstance(value, Points) else ()
    given = value.positions if isinstance(value, Points) else value
    accepted = "a path, or an array of RAS millimetres shaped [count, 3]"
    positions = None
    if isinstance(given, np.ndarray | list | tuple):
        with suppress(ValueError):  # rows of different lengths
            positions = np.array(given)
    if positions is None or positions.dtype.kind not in "iuf":
        raise wrong(name, accepted, value)
    if positions.shape[1:] != (3,) or not len(positions):
        raise InputError(f"{name} must be {accepted}, not one shaped {list(positions.shape)}")
    if not np.isfinite(positions).all():
        raise InputError(f"{name}: row {np.isfinite(positions).all(1).argmin() + 1} is not three finite numbers")
    return Points(positions.astype(float), names or tuple(f"P{row + 1}" for row in range(len(positions))))


def as_sources(given: Mapping[str, object]) -> dict[str, Any]:
    """Those of these images and point lists that are not None, as the readers take them, by their roles."""
    return {
        role: as_points(role, value) if role.endswith(("_points", "_guides")) else as_source(value, role)
        for role, value in given.items()
        if value is not None
    }


def as_label_names(value: object) -> dict[int, str]:
    if value is None:
        return {}
    if isinstance(value, str | os.PathLike):
        return read_label_names(as_path("label_names", value))
    if not isinstance(value, Mapping):
        raise wrong("label_names", "a path, or a dictionary from label values to names", value)
    for name in value.values():
        if not isinstance(name, str):
            raise wrong("each name in label_names", "text", name)
    return {whole_number("each key of label_names", label): name for label, name in value.items()}


def as_settings(whole: object, keywords: Mapping[str, object], **defaults: str) -> Settings:
    """From the argument `settings`, or else from those of the keywords that are settings."""
    changes = {name: _plain(value) for name, value in keywords.items() if name in SETTINGS}
    for name, value in changes.items():
        if isinstance(value, bool) and isinstance(getattr(Settings, name), float):
            raise wrong(name, "a number", value)
    if whole is None:
        if not isinstance(changes.get("preset", ""), str):
            raise wrong("preset", "a preset's name", changes["preset"])
        return Settings(**defaults | changes)
    if not isinstance(whole, Settings):
        raise wrong("settings", "an attgan.Settings", whole)
    if changes:
        raise InputError(f"settings holds every setting, so give {next(iter(changes))} there, or leave settings out")
    return whole


def _plain(value: object) -> Any:
    """As a report can hold it."""
    if isinstance(value, np.generic):
        return value.item()
    return os.fsdecode(value) if isinstance(value, os.PathLike) else value


def files_among(*inputs: object) -> list[Path]:
    """The files that these were read from, which no output may replace."""
    found = [it.file if isinstance(it, InMemory) else it for it in inputs]
    return [Path(os.fsdecode(it)) for it in found if isinstance(it, str | os.PathLike)]
