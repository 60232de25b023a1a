"""What tables, charts and messages call a labelled structure."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping


def structure_name(label: int, name: str | None = None) -> str:
    return name or f"Label {label}"


def with_label(name: str, label: int) -> str:
    """For a name that several structures share."""
    return f"{name}, label {label}"


def distinct_names(labels: Iterable[int], names: Mapping[int, str]) -> dict[int, str]:
    """A heading for each label, and no two alike."""
    plain = {label: structure_name(label, names.get(label)) for label in labels}
    counts = Counter(plain.values())
    return {label: name if counts[name] == 1 else with_label(name, label) for label, name in plain.items()}
