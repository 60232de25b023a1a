"""A table of pairs to register."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path

from attgan.errors import InputError
from attgan.io.headed_table import read_records
from attgan.io.input_file import reading
from attgan.io.volumes import read_labels, read_volume
from attgan.job import Inputs

_SIDES = ("fixed", "moving")
FILE_COLUMNS = (*_SIDES, *(f"{side}_{kind}" for kind in ("labels", "mask", "ignore") for side in _SIDES))
_FILLERS = {"image", "img", "scan", "volume", "file", "path", "map"}
_ID_HEADINGS = ("id", "pair", "pair_id", "case", "case_id")


@dataclass(frozen=True)
class ListedPair:
    name: str  # its ID, or else its number in the table: a file's name may be a patient's
    line: int
    files: dict[str, Path]  # by the fields of `Inputs`

    def read(self) -> Inputs:
        volumes = {key: (read_labels if "labels" in key else read_volume)(path) for key, path in self.files.items()}
        return Inputs(**volumes)  # type: ignore[arg-type]


def read_pairs(path: Path) -> list[ListedPair]:
    """Every file that they name exists. Paths start at the table's folder."""
    pairs: dict[str, ListedPair] = {}
    with reading(path):
        for line, record in read_records(path, _key_of, _SIDES):
            name = record.pop("id", str(len(pairs) + 1))
            if earlier := pairs.get(name.casefold()):
                raise InputError(f"line {line} repeats the ID {name} of line {earlier.line}; give each pair its own")
            pairs[name.casefold()] = ListedPair(name, line, _files(record, line, path.parent))
        if not pairs:
            raise InputError("the table holds no pairs")
    return list(pairs.values())


def _key_of(words: list[str]) -> str:
    key = "_".join("labels" if word == "label" else word for word in words if word not in _FILLERS)
    return "id" if key in _ID_HEADINGS else key if any(side in key for side in _SIDES) else ""


def _files(record: dict[str, str], line: int, folder: Path) -> dict[str, Path]:
    files = {}
    for key, cell in record.items():
        path = folder / cell.replace("\\", "/")
        found = os.path.isfile(path)  # noqa: PTH113 (pathlib raises for a name too long, or a closed folder)
        if key in FILE_COLUMNS:
            if not found:
                cause = "is a folder, not a file" if os.path.isdir(path) else "cannot be found"  # noqa: PTH112
                raise InputError(f"line {line}: {path}, in the column {key}, {cause}")
            files[key] = path
        elif found:  # A misspelt mask must not be left out in silence, but fixed_age may be.
            raise InputError(f"line {line} has a file in the column {key}, which is none of {', '.join(FILE_COLUMNS)}")
    return files
