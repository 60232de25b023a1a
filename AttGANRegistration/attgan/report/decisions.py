"""What a registration decided unasked, as its report stores it and as a table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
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
        name, value = _with_unit(decision["name"], decision["value"])
        evidence = "; ".join(": ".join(_with_unit(*measured)) for measured in decision["evidence"].items())
        rows.append((name[0].upper() + name[1:], value, evidence, decision["rule"]))
    return Table("decisions", "Decisions", ("Decision", "Value", "Evidence", "Rule"), rows)


def decisions_list(decisions: Sequence[DecisionRecord]) -> Table:
    """In one column, for a narrow panel."""
    table = decisions_table(decisions)
    rows: list[tuple[Cell, ...]] = [
        (f"\N{BULLET} {name}: {value}\n{rule}\nEvidence: {evidence}",) for name, value, evidence, rule in table.rows
    ]
    return replace(table, columns=("Decision",), rows=rows)


def _with_unit(key: str, value: Measurement) -> tuple[str, str]:
    """In words, with the unit moved from the end of the key to the value."""
    words = _words(key)
    if words[-1] in _UNITS:
        return " ".join(words[:-1]), f"{_text(value)} {words[-1]}"
    return " ".join(words), _text(value)


def _words(name: str) -> list[str]:
    return [_SPELLINGS.get(word, word) for word in name.split("_")]


def _text(value: Measurement) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:g}"
    return "unknown" if value is None else str(value)
