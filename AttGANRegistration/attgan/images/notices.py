"""What the readers said of the inputs, as sentences for a report. They name an input by its role, not its file."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Protocol

_NOUNS = {"": "image", "labels": "label map", "mask": "mask", "ignore": "mask of ignored voxels"}


class Noticed(Protocol):
    @property
    def notices(self) -> tuple[str, ...]: ...


def sentences(subject: str, read: Noticed | None) -> list[str]:
    return [f"{subject} {notice}" for notice in read.notices] if read is not None else []


def sentences_by_role(inputs: Mapping[str, Noticed | None]) -> list[str]:
    """The roles are those of `Inputs`, such as fixed or moving_labels."""
    found = []
    for role, read in inputs.items():
        side, _, kind = role.partition("_")
        found += sentences(f"The {side} {_NOUNS[kind]}", read)
    return found
