"""A table of pairs to register."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from attgan.errors import InputError
from attgan.input_roles import ROLES, SIDES
from attgan.io import itk_entries, points
from attgan.io.headed_table import named_file, read_records
from attgan.io.image_formats import is_image
from attgan.io.input_file import reading
from attgan.io.inputs import read_inputs
from attgan.io.stored_reports import listed_in_report
from attgan.job import Inputs

_EVALUATED = (*SIDES, *(f"{side}_{kind}" for kind in ("labels", "mask", "ignore") for side in SIDES))
_FILLERS = {"image", "img", "scan", "volume", "file", "path", "map"}
_SPELLINGS = {"label": "labels", "point": "points", "guide": "guides", "masks": "mask"}
_ID_HEADINGS = ("id", "pair", "pair_id", "case", "case_id")
_SUBJECT_HEADINGS = ("subject_id", "participant_id", "patient_id", "subject")  # stand in where there is no ID
_START_HEADINGS = ("initial_transform", "start_transform", "transform")
# What a heading may hold that stands for an input. A file under such a heading must be used or refused.
_INPUT_WORDS = re.compile(
    "fix|mov|mask|label|seg|roi|voi|parc|contour|outline|structure|annot|lesion|tumo|ignor|exclu|"
    "point|landmark|fiducial|markup|guide|init|start|transform|xfm|affine|matrix|warp"
)


@dataclass(frozen=True)
class ListedPair:
    name: str  # its ID, or else its number in the table: a file's name may be a patient's
    line: int
    files: dict[str, Path]  # by the fields of `Inputs`

    def read(self) -> Inputs:
        return read_inputs(self.files)


def read_pairs(path: Path) -> list[ListedPair]:
    """For an evaluation. Every file that they name exists. Paths start at the table's folder."""
    with reading(path):
        pairs = _listed(path, _key_of, SIDES, _EVALUATED)
        for pair in pairs:
            if missing := missing_file(pair):
                raise InputError(f"line {pair.line}: {missing}")
    return pairs


def read_batch_pairs(path: Path, with_atlas: bool = False) -> list[ListedPair]:
    """With a column for any input, whose file may be missing. An atlas takes the place of the moving columns."""
    roles = [role for role in ROLES if not (with_atlas and role.startswith("moving"))]
    with reading(path):
        return _listed(path, _batch_key_of, [side for side in SIDES if side in roles], roles)


def missing_file(pair: ListedPair) -> str:
    """What is wrong, if a file is not there."""
    for role, path in pair.files.items():
        if not os.path.exists(path):  # noqa: PTH110 (pathlib raises for a name too long, or a closed folder)
            return f"{path}, in the column {role}, cannot be found"
    return ""


def comparable(name: str) -> str:
    """Equal for names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFC", name.upper().casefold())


def _listed(
    path: Path, key_of: Callable[[list[str]], str], needed: Collection[str], roles: Collection[str]
) -> list[ListedPair]:
    pairs: dict[str, ListedPair] = {}
    for line, record in read_records(path, key_of, needed):
        names = [record.pop(key) for key in ("id", *_SUBJECT_HEADINGS) if key in record]
        name = names[0] if names else str(len(pairs) + 1)
        if earlier := pairs.get(comparable(name)):
            raise InputError(f"line {line} repeats the ID {name} of line {earlier.line}; give each pair its own")
        files = {key: named_file(path, cell) for key, cell in record.items()}
        for key, file in files.items():
            # A misspelt mask must not be left out in silence, but fixed_age may be.
            if key not in roles and _is_meant_as_a_file(file):
                raise InputError(f"line {line} has a file in the column {key}, which is none of {', '.join(roles)}")
        pairs[comparable(name)] = ListedPair(name, line, {key: file for key, file in files.items() if key in roles})
    if not pairs:
        raise InputError("the table holds no pairs")
    return list(pairs.values())


def _is_meant_as_a_file(path: Path) -> bool:
    """By its name too, or a wrong heading would pass as long as the path is wrong as well."""
    has_a_suffix = path.suffix.lower() in (*points.SUFFIXES, *itk_entries.SUFFIXES)
    return has_a_suffix or os.path.isfile(path) or is_image(path) or bool(listed_in_report(path))  # noqa: PTH113


def _joined(words: list[str]) -> str:
    return "_".join(_SPELLINGS.get(word, word) for word in words if word not in _FILLERS)


def _key_of(words: list[str]) -> str:
    key = _joined(words)
    if key in _ID_HEADINGS:
        return "id"
    if key in _START_HEADINGS:
        return "initial"
    return key if _INPUT_WORDS.search(key) else ""


def _batch_key_of(words: list[str]) -> str:
    key = _joined(words)
    return key if key in _SUBJECT_HEADINGS else _key_of(words)
