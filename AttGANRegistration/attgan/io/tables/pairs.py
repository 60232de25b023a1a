"""A table of pairs to register."""

from __future__ import annotations

import logging
import os
import re
import unicodedata
from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from attgan.errors import InputError
from attgan.io.formats import is_image
from attgan.io.input_file import reading
from attgan.io.inputs import read_inputs
from attgan.io.points import point_lists
from attgan.io.results.stored_reports import listed_in_report
from attgan.io.tables.csv_file import named_file, read_records, sounds_like_a_file
from attgan.io.transforms import itk
from attgan.job import ROLES, SIDES, Inputs

_EVALUATED = (*SIDES, *(f"{side}_{kind}" for kind in ("labels", "mask", "ignore") for side in SIDES))
_FILLERS = {"image", "img", "scan", "volume", "file", "path", "map"}
_SPELLINGS = {"label": "labels", "point": "points", "guide": "guides", "masks": "mask"}
_ID_HEADINGS = ("id", "pair", "pair_id", "case", "case_id")
_SUBJECT_HEADINGS = ("subject_id", "participant_id", "patient_id", "subject")  # stand in where there is no ID
_START_HEADINGS = ("initial_transform", "start_transform", "transform")
# What a heading may hold that stands for an input. A file under such a heading must be used or refused.
_INPUT_WORDS = re.compile(
    "fix|mov|mask|label|seg|roi|voi|parc|contour|outline|struct|organ|annot|lesion|tumo|truth|^gt$|[gcp]tv|ignor|exclu|"
    "point|landmark|fiducial|markup|guide|init|start|transform|[tx]fm|affine|matrix|warp|dvf",
    re.IGNORECASE,
)
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ListedPair:
    name: str  # its ID, or else its number in the table: a file's name may be a patient's
    line: int
    files: dict[str, Path]  # by the fields of `Inputs`

    def read(self) -> Inputs:
        return read_inputs(self.files, by_name=True)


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
            advice = "; a table takes a mask or an ROI there" if role == "region" and path.name.isdecimal() else ""
            return f"{path}, in the column {role}, cannot be found{advice}"
    return ""


def comparable(name: str) -> str:
    """Equal for names that Windows or macOS takes for the same."""
    return unicodedata.normalize("NFC", name.upper().casefold())


def _listed(
    path: Path, key_of: Callable[[list[str]], str], needed: Collection[str], roles: Collection[str]
) -> list[ListedPair]:
    pairs: dict[str, ListedPair] = {}
    unused: dict[str, None] = {}
    for line, record, others in read_records(path, key_of, dict.fromkeys(needed, partial(sounds_like_a_file, path))):
        names = [record.pop(key) for key in ("id", *_SUBJECT_HEADINGS) if key in record]
        name = names[0] if names else str(len(pairs) + 1)
        if earlier := pairs.get(comparable(name)):
            raise InputError(f"line {line} repeats the ID {name} of line {earlier.line}; give each pair its own")
        region = record.get("region")
        if region and "initial" not in record and not _is_an_input(named_file(path, region)):
            del record["region"]  # a part of the body or of a country
        files = {key: named_file(path, cell) for key, cell in record.items() if key in roles}
        for heading, cell in [*others, *(column for column in record.items() if column[0] not in roles)]:
            if not _is_an_input(named_file(path, cell)):
                continue
            if _INPUT_WORDS.search(heading):  # A misspelt mask must not be left out, but a second contrast may be.
                raise InputError(f"line {line} has a file in the column {heading}, which is none of {', '.join(roles)}")
            unused[heading] = None
        pairs[comparable(name)] = ListedPair(name, line, files)
    if unused:
        _log.warning("%s: the files under %s are not used.", path, ", ".join(map(repr, unused)))
    if not pairs:
        raise InputError("the table holds no pairs")
    return list(pairs.values())


def _is_an_input(path: Path) -> bool:
    """By its name too, or a wrong heading would pass as long as the path is wrong as well."""
    if path.name.isdecimal():  # a count or a grade, even if a subject's folder has that name
        return False
    has_a_suffix = path.suffix.lower() in (*point_lists.SUFFIXES, *itk.SUFFIXES)
    return has_a_suffix or os.path.isfile(path) or is_image(path) or bool(listed_in_report(path))  # noqa: PTH113


def _joined(words: list[str]) -> str:
    return "_".join(_SPELLINGS.get(word, word) for word in words if word not in _FILLERS)


def _key_of(words: list[str]) -> str:
    key = _joined(words)
    if key in _ID_HEADINGS:
        return "id"
    if key in _START_HEADINGS:
        return "initial"
    return key if key in ROLES else ""


def _batch_key_of(words: list[str]) -> str:
    key = _joined(words)
    return key if key in _SUBJECT_HEADINGS else _key_of(words)
