"""The names of a label map's values: their table, and one value for each name in a cohort."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import count
from pathlib import Path

from attgan.errors import InputError
from attgan.io.input_file import reading
from attgan.io.tables.csv_file import read_records

_WHOLE = re.compile(r"(-?[0-9]+)([.,]0)?")
_HEADINGS = {"name": {"name", "structure"}, "label": {"label", "number", "value", "index", "id"}}


def read_label_names(path: Path) -> dict[int, str]:
    names: dict[int, str] = {}
    with reading(path):
        for line, record, _ in read_records(path, _key_of, {"label": _WHOLE.fullmatch, "name": bool}):
            if not (whole := _WHOLE.fullmatch(record["label"])):
                raise InputError(f"line {line} has the label {record['label']!r}, which is not a whole number")
            if names.setdefault(int(whole[1]), record["name"]) != record["name"]:
                raise InputError(f"line {line} gives the label {whole[1]} a second name")
        if not names:
            raise InputError("the table holds no names")
    return names


def common_values(
    cases: Sequence[tuple[Iterable[int], Mapping[int, str]]], given: Mapping[int, str]
) -> tuple[list[dict[int, int]], dict[int, str]]:
    """For each case's labels and own names: the value of each label in the whole cohort. With the names of those.

    Slicer numbers segments as they are drawn, so namesakes get one value. A label without a name keeps its own.
    The names that are `given` are for the labels that have none of their own.
    """
    named = [{label: own.get(label) or given.get(label) for label in labels} for labels, own in cases]
    names = dict(given)
    taken = {*given, *(label for case in named for label, name in case.items() if not name)}
    by_name = {(name, 1): label for label, name in given.items()}
    found = []
    for case in named:
        values = {label: label for label in case}
        seen = Counter[str]()  # those that share a name are paired in their order
        for label, name in sorted(case.items()):
            if not name or name == given.get(label):
                continue
            seen[name] += 1
            if (name, seen[name]) not in by_name:
                value = next(free for free in count(label) if free not in taken)
                by_name[name, seen[name]] = value
                names[value] = name
                taken.add(value)
            values[label] = by_name[name, seen[name]]
        found.append(values)
    return found, names


def _key_of(words: list[str]) -> str:
    return next((key for key, known in _HEADINGS.items() if known.intersection(words)), "")
