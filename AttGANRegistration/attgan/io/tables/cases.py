"""The cases of a cohort: scored folders of results, and tables of label maps."""

from __future__ import annotations

import logging
import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from attgan.errors import InputError
from attgan.geometry import Mapping
from attgan.images.metrics import dice_by_label
from attgan.images.notices import sentences
from attgan.images.resample import same_grid, warp_volume
from attgan.io.images.segments import as_label_map, read_segmentation, segment_names
from attgan.io.images.volumes import read_labels
from attgan.io.input_file import reading
from attgan.io.inputs import read_fixed_labels
from attgan.io.results.pair import SEGMENTS
from attgan.io.results.stored_reports import REPORT, read_document
from attgan.io.tables.csv_file import named_file, read_records, sounds_like_a_file

_log = logging.getLogger(__name__)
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


class Scores(NamedTuple):
    dice: dict[int, float]
    names: dict[int, str]  # of those labels that have one


def read_cases(path: Path) -> list[Case]:
    """From the rows under the first line that names the three columns. Paths start at the table's folder."""
    with reading(path):
        cases = []
        is_file = partial(sounds_like_a_file, path)
        needed: dict[str, Callable[[str], bool]] = {"id": bool, "computed": is_file, "true": is_file}
        for _, record, _ in read_records(path, _key_of, needed, exact_wins=True):
            cases.append(Case(record["id"], named_file(path, record["computed"]), named_file(path, record["true"])))
        if not cases:
            raise InputError("the table holds no cases")
    return cases


def _key_of(words: list[str]) -> str:
    letters = [word.rstrip(string.digits) for word in words]
    return next((key for key, known in _HEADINGS.items() if known.intersection(letters)), "")


def score_case(case: Case) -> Scores:
    """Of each true label, on the true map's grid. One that the computed map lacks scores 0."""
    computed = read_labels(case.computed)
    true = read_fixed_labels(case.true, computed)
    names = segment_names(computed, true)
    for volume in (computed, true):
        for sentence in sentences(volume.name, volume):
            _log.warning(sentence)
    if case.computed.samefile(case.true):
        raise InputError(f"{case.true}: case {case.name} has this file as both its computed and its true labels")
    if not true.array.any():
        raise InputError(f"{case.true}: the true label map of case {case.name} is empty")
    if not same_grid(computed.grid, true.grid):
        placed = warp_volume(computed, true.grid, Mapping(np.eye(4)), "nearest", 0)
        if computed.array.any() and not placed.array.any():
            raise InputError(f"{case.computed}: the labels of case {case.name} all lie outside its true label map")
        computed = placed
    return Scores(dice_by_label(true.array, computed.array), names)


def read_scores(folder: Path) -> Scores:
    """The Dice of each label, as `attgan register --fixed-labels` reported it."""
    try:
        quality = read_document(folder / REPORT)["quality"]
        dice = {int(label): float(score) for label, score in (quality.get("dice_by_label") or {}).items()}
        names = {int(label): str(name) for label, name in quality.get("label_names", {}).items()}
    except (ValueError, OverflowError, KeyError, TypeError, AttributeError) as error:
        raise InputError(f"{folder}: this folder has no readable {REPORT} of a registration") from error
    if not dice:
        raise InputError(f"{folder}: these results have no Dice; register with --moving-labels and --fixed-labels")
    # Before version 0.8, only the carried segmentation had the names.
    if not names and (folder / SEGMENTS).is_file() and (segments := read_segmentation(folder / SEGMENTS)):
        names = as_label_map(segments, allow_overlap=True).names
    return Scores(dice, names)
