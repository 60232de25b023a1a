"""The figures of all pairs together, and their tables."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from statistics import fmean
from typing import Any

import numpy as np

from attgan.evaluation.schema import Evaluation, PairFigures, Spread, Spreads, Stage, StructureDice
from attgan.images.structure_names import structure_name
from attgan.migrations import EVALUATION_FORMAT
from attgan.report.tables import Cell, Table

STAGES: dict[Stage, str] = {"unregistered": "Unregistered", "linear": "Linear part", "registered": "Registered"}
_FIGURES = {
    "nmse": "NMSE",
    "nmse_whole_grid": "NMSE, whole grid",
    "dice": "Dice",
    "field_error_mm": "Field error, mean (mm)",
    "field_error_95_mm": "Field error, 95th percentile (mm)",
    "field_error_max_mm": "Field error, greatest (mm)",
    "nonpositive_voxels": "Voxels with J <= 0",
    "nonpositive_percent": "Voxels with J <= 0 (%)",
    "folded_cells": "Folded cells",
    "symmetry_error_mm": "Symmetry error (mm)",
    "inverse_error_mm": "Inverse error (mm)",
    "seconds": "Seconds",
}
_MEAN_AND_SD = tuple(f"{stage}, {part}" for stage in STAGES.values() for part in ("mean", "SD"))


def summarise(pairs: dict[str, PairFigures], names: Mapping[int, str], smoothing_mm: float | None = None) -> Evaluation:
    """From `evaluate_pair`'s figures by ID. Each counts over the pairs that have it. Structures go largest first."""
    results = list(pairs.values())
    summary = {
        key: _spreads(partial(_values_of, results, key=key))
        for key in _FIGURES
        if any(key in pair["registered"] for pair in results)
    }
    structures: list[StructureDice] = [
        {
            "label": label,
            "name": structure_name(label, names.get(label)),
            "volume_ml": fmean(pair["structure_ml"][label] for pair in results if label in pair["structure_ml"]),
            **_spreads(partial(dice_of, results, label=label)),
        }
        for label in sorted({label for pair in results for label in pair["structure_ml"]})
    ]
    structures.sort(key=lambda structure: -structure["volume_ml"])
    return {
        "format_version": EVALUATION_FORMAT,
        "summary": summary,
        "structures": structures,
        "pairs": pairs,
        "simulation": None if smoothing_mm is None else {"smoothing_mm": smoothing_mm},
    }


def renumbered(pair: PairFigures, values: Mapping[int, int]) -> PairFigures:
    """With each label under its new value."""
    pair = pair.copy()
    pair["structure_ml"] = {values[label]: size for label, size in pair["structure_ml"].items()}
    for stage in STAGES:
        if dice := pair[stage].get("dice_by_label"):
            pair[stage] = pair[stage] | {"dice_by_label": {values[label]: score for label, score in dice.items()}}
    return pair


def dice_of(results: Iterable[PairFigures], stage: Stage, label: int) -> list[float]:
    return [pair[stage]["dice_by_label"][label] for pair in results if label in pair["structure_ml"]]


def _values_of(results: Iterable[PairFigures], stage: Stage, key: str) -> list[Any]:
    return [pair[stage].get(key) for pair in results]


def _spreads(values_at: Callable[[Stage], Iterable[float | None]]) -> Spreads:
    return {
        "unregistered": _spread(values_at("unregistered")),
        "linear": _spread(values_at("linear")),
        "registered": _spread(values_at("registered")),
    }


def _spread(values: Iterable[float | None]) -> Spread:
    known = [value for value in values if value is not None]
    mean = float(np.mean(known)) if known else None
    sd = float(np.std(known, ddof=1)) if known[1:] else None
    return {"pairs": len(known), "mean": mean, "sd": sd}


def tables(figures: Evaluation) -> list[Table]:
    """Those that have rows. Their keys name the CSV files."""
    summary = figures["summary"]
    structures = figures["structures"]
    pairs = figures["pairs"].items()
    means = [(_FIGURES[key], *_count_means_and_sds(stages)) for key, stages in summary.items()]
    by_pair = [(name, STAGES[stage], *map(pair[stage].get, summary)) for name, pair in pairs for stage in STAGES]
    by_structure = [(one["label"], one["name"], one["volume_ml"], *_count_means_and_sds(one)) for one in structures]
    dice = [
        (name, one["label"], one["name"], *(pair[stage]["dice_by_label"][one["label"]] for stage in STAGES))
        for name, pair in pairs
        for one in structures
        if one["label"] in pair["structure_ml"]
    ]
    listings: list[tuple[str, tuple[str, ...], list[Any]]] = [
        ("means", ("Figure", "Pairs", *_MEAN_AND_SD), means),
        ("by_pair", ("Pair", "Stage", *(_FIGURES[key] for key in summary)), by_pair),
        ("dice_by_structure", ("Label", "Structure", "Volume (mL)", "Pairs", *_MEAN_AND_SD), by_structure),
        ("dice_by_pair", ("Pair", "Label", "Structure", *STAGES.values()), dice),
    ]
    return [
        Table(key, "", columns, [tuple(map(_rounded, row)) for row in rows]) for key, columns, rows in listings if rows
    ]


def overview(figures: Evaluation) -> Table:
    """To print: the means, each with its SD in brackets."""

    def cell(spread: Spread) -> Cell:
        if spread["mean"] is None:
            return None
        return _short(spread["mean"]) + ("" if spread["sd"] is None else f" ({_short(spread['sd'])})")

    count = len(figures["pairs"])
    rows = [(_FIGURES[key], *(cell(stages[stage]) for stage in STAGES)) for key, stages in figures["summary"].items()]
    return Table("", "", (f"Mean (SD) of {count} pairs" if count > 1 else "1 pair", *STAGES.values()), list(rows))


def _count_means_and_sds(stages: Spreads) -> list[Cell]:
    cells: list[Cell] = [stages["registered"]["pairs"]]
    for stage in STAGES:
        cells += [stages[stage]["mean"], stages[stage]["sd"]]
    return cells


def _rounded(cell: Cell) -> Cell:
    return float(f"{cell:.6g}") if isinstance(cell, float) else cell


def _short(value: float) -> str:
    return f"{value:.0f}" if value >= 100 or not value else f"{value:#.3g}".rstrip(".")
