"""The cases of a cohort: scored folders of results, and tables of label maps."""

from __future__ import annotations

import json
import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Mapping
from attgan.io.input_file import reading
from attgan.io.output_folder import REPORT
from attgan.io.table_text import read_text, split_rows
from attgan.io.volumes import read_labels
from attgan.quality.agreement import dice_by_label
from attgan.warping import same_grid, warp_volume

# The words by which a column's heading is known.
_HEADINGS = {
    "computed": {"computed", "predicted", "prediction", "result", "warped", "propagated"},
    "true": {"true", "truth", "groundtruth", "gt", "manual", "expert"},
    "id": {"id", "case", "subject", "patient", "name"},
}


@dataclass(frozen=True)
class Case:
    name: str
    computed: Path
    true: Path


def read_cases(path: Path) -> list[Case]:
    """From the rows under the first line that names the three columns. Paths start at the table's folder."""
    with reading(path):
        if path.suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError("this is a workbook; save the sheet as CSV")
        text = read_text(path)
        for delimiter in ",;\t":
            rows = split_rows(text, delimiter)
            if columns := next(filter(None, (_columns(cells) for _, cells in rows)), None):
                break
        else:
            raise InputError("no header line names the columns id, computed and true once each")
        cases = []
        for line, cells in rows:
            found = {key: cells[place] if place < len(cells) else "" for key, place in columns.items()}
            if missing := [key for key, cell in found.items() if not cell]:
                if not any(cells) or cells[0].startswith("#"):
                    continue
                raise InputError(f"line {line} has nothing in the column {missing[0]}")
            if _columns(cells) != columns:  # Joined tables repeat their header.
                computed, true = (path.parent / found[key].replace("\\", "/") for key in ("computed", "true"))
                cases.append(Case(found["id"], computed, true))
        if not cases:
            raise InputError("the table holds no cases")
    return cases


def _columns(cells: list[str]) -> dict[str, int] | None:
    words = [set(re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).lower())) for cell in cells]
    kinds = [next((key for key, known in _HEADINGS.items() if known & said), None) for said in words]
    exact = [cell.lower() for cell in cells]
    named = {key: exact if key in exact else kinds for key in _HEADINGS}
    if all(names.count(key) == 1 for key, names in named.items()):
        return {key: names.index(key) for key, names in named.items()}
    return None


def score_case(case: Case) -> dict[int, float]:
    """Of each true label, on the true map's grid. One that the computed map lacks scores 0."""
    computed, true = read_labels(case.computed), read_labels(case.true)
    if case.computed.samefile(case.true):
        raise InputError(f"{case.true}: case {case.name} has this file as both its computed and its true labels")
    labels = np.unique(true.array[true.array != 0])
    if not labels.size:
        raise InputError(f"{case.true}: the true label map of case {case.name} is empty")
    if not same_grid(computed.grid, true.grid):
        placed = warp_volume(computed, true.grid, Mapping(np.eye(4)), "nearest", 0)
        if computed.array.any() and not placed.array.any():
            raise InputError(f"{case.computed}: the labels of case {case.name} all lie outside its true label map")
        computed = placed
    return dice_by_label(true.array, computed.array, labels)


def read_scores(folder: Path) -> dict[int, float]:
    """The Dice of each label, as `attgan register --fixed-labels` reported it."""
    try:
        scores = json.loads((folder / REPORT).read_bytes())["quality"].get("dice_by_label") or {}
        dice = {int(label): float(score) for label, score in scores.items()}
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: this folder has no readable {REPORT} of a registration") from error
    if not dice:
        raise InputError(f"{folder}: these results have no Dice; register with --moving-labels and --fixed-labels")
    return dice
