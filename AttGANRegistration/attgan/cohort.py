"""Dice over a cohort, and its reliability R(d): the share of cases whose Dice is above d. Needs only numpy."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypedDict

import numpy as np
from numpy.typing import ArrayLike

from attgan.errors import InputError
from attgan.images.metrics import mean_dice
from attgan.migrations import RELIABILITY_FORMAT
from attgan.report.tables import Cell, Table

MARKS = (0.8, 0.85, 0.9)
LEVELS = np.arange(101) / 100
MEAN = "Mean of structures"


class StructureReliability(TypedDict):
    cases: int
    mean: float
    sd: float | None
    reliability: dict[str, float]  # R at each of `MARKS`
    curve: list[float]  # R at each of `LEVELS`


class Reliability(TypedDict):
    """What reliability.json holds."""

    format_version: int
    cases: dict[str, dict[str, float]]
    levels: list[float]
    structures: dict[str, StructureReliability]


def reliability(dice: ArrayLike, levels: ArrayLike) -> np.ndarray:
    """R at each level. A Dice that equals the level is not above it, whatever the rounding in a mean."""
    return np.greater.outer(np.asarray(dice, float).round(12), levels).mean(0)


def summarise(dice: Mapping[str, Mapping[str, float]]) -> Reliability:
    """Strict JSON from `dice[case][structure]`. A structure counts over the cases that have it.

    With several structures, each case's mean over its own is added as one more.
    """
    if not dice:
        raise InputError("the cohort has no cases")
    for case, scores in dice.items():
        if not scores or not all(0 <= score <= 1 for score in scores.values()):
            raise InputError(f"case {case} needs a Dice from 0 to 1 for each structure, and has {dict(scores)}")
    cases = {case: {name: float(score) for name, score in scores.items()} for case, scores in dice.items()}
    names = list(dict.fromkeys(name for scores in cases.values() for name in scores))
    if len(names) > 1:
        names.append(MEAN)
        cases = {case: scores | {MEAN: mean_dice(scores.values())} for case, scores in cases.items()}
    columns = {name: [scores[name] for scores in cases.values() if name in scores] for name in names}
    structures = {name: _figures(column) for name, column in columns.items()}
    return {"format_version": RELIABILITY_FORMAT, "cases": cases, "levels": LEVELS.tolist(), "structures": structures}


def _figures(dice: list[float]) -> StructureReliability:
    return {
        "cases": len(dice),
        "mean": float(np.mean(dice)),
        "sd": float(np.std(dice, ddof=1)) if len(dice) > 1 else None,
        "reliability": {f"{mark:.2f}": float(reliability(dice, mark)) for mark in MARKS},
        "curve": reliability(dice, LEVELS).tolist(),
    }


def tables(figures: Reliability) -> list[Table]:
    """With the keys "dice", "summary" and "reliability"."""
    structures = figures["structures"]
    dice = [(case, *map(scores.get, structures)) for case, scores in figures["cases"].items()]
    summary = [(name, s["cases"], s["mean"], s["sd"], *s["reliability"].values()) for name, s in structures.items()]
    curve = list(zip(figures["levels"], *(one["curve"] for one in structures.values()), strict=True))
    marks = (f"R({mark:.2f})" for mark in MARKS)
    return [
        Table("dice", "Dice", ("Case", *structures), _rounded(dice)),
        Table("summary", "Summary", ("Structure", "Cases", "Mean Dice", "SD", *marks), _rounded(summary)),
        Table("reliability", "R(d) = P(Dice > d)", ("d", *structures), _rounded(curve)),
    ]


def _rounded(rows: list[Any]) -> list[tuple[Cell, ...]]:
    return [tuple(round(cell, 4) if isinstance(cell, float) else cell for cell in row) for row in rows]
