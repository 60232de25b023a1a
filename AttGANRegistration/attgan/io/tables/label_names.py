"""A table that names the values of a label map."""

from __future__ import annotations

import re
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


def _key_of(words: list[str]) -> str:
    return next((key for key, known in _HEADINGS.items() if known.intersection(words)), "")
