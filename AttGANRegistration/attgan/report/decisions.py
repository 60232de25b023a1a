"""What a registration decided unasked, as its report stores it and as a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypedDict

from attgan.report.table import Cell, Table

Measurement = bool | int | float | str | None

_SPELLINGS = {"ct": "CT", "t1": "T1", "hu": "HU", "ml": "mL", "gb": "GB", "ncc": "NCC", "mi": "MI"}
_UNITS = ("mm", "mL", "HU", "GB")


class DecisionRecord(TypedDict):
    name: str
    value: Measurement
    evidence: dict[str, Measurement]
    rule: str


def decisions_table(decisions: Sequence[DecisionRecord]) -> Table:
    rows: list[tuple[Cell, ...]] = []
    for decision in decisions:
        title = " ".join(_words(decision["name"]))
        evidence = "; ".join(_measured(name, value) for name, value in decision["evidence"].items())
        rows.append((title[0].upper() + title[1:], _text(decision["value"]), evidence, decision["rule"]))
    return Table("decisions", "Decisions", ("Decision", "Value", "Evidence", "Rule"), rows)


def _measured(name: str, value: Measurement) -> str:
    words = _words(name)
    if words[-1] in _UNITS:
        return f"{' '.join(words[:-1])}: {_text(value)} {words[-1]}"
    return f"{' '.join(words)}: {_text(value)}"


def _words(name: str) -> list[str]:
    return [_SPELLINGS.get(word, word) for word in name.split("_")]


def _text(value: Measurement) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:g}"
    return "unknown" if value is None else str(value)
