"""The names of a label map's values: their table, and one value for each name in a cohort."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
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
    A label with no name of its own takes the one that is `given`, or else the only one that other cases give its value.
    """
    stated = defaultdict[int, set[str]](set)
    for _, own in cases:
        for label, own_name in own.items():
            stated[label].add(own_name)
    agreed = {label: min(found) for label, found in stated.items() if len(found) == 1}
    named = [
        {label: own.get(label) or given.get(label) or agreed.get(label) for label in labels} for labels, own in cases
    ]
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
