"""The keys and types of evaluation.json."""

from __future__ import annotations

from typing import Any, Literal, TypedDict

Stage = Literal["unregistered", "linear", "registered"]


class StageFigures(TypedDict, total=False):
    """None where nothing could be measured."""

    nmse: float | None
    nmse_whole_grid: float | None
    dice: float
    dice_by_label: dict[int, float]
    # With a known field
    field_error_mm: float
    field_error_95_mm: float
    field_error_max_mm: float
    # Of the whole result only
    nonpositive_voxels: int
    nonpositive_percent: float
    folded_cells: int
    symmetry_error_mm: float | None
    inverse_error_mm: float | None
    seconds: float


class PairFigures(TypedDict):
    unregistered: StageFigures
    linear: StageFigures
    registered: StageFigures
    structure_ml: dict[int, float]
    generator: str
    warnings: list[str]
    run: dict[str, Any]  # what ran and on what, as in the pair's report


class Spread(TypedDict):
    pairs: int
    mean: float | None
    sd: float | None


class Spreads(TypedDict):
    unregistered: Spread
    linear: Spread
    registered: Spread


class StructureDice(Spreads):
    label: int
    name: str
    volume_ml: float


class Evaluation(TypedDict):
    format_version: int
    summary: dict[str, Spreads]  # by the keys of `StageFigures`
    structures: list[StructureDice]
    pairs: dict[str, PairFigures]
    simulation: dict[str, float] | None
