"""What is told of fused labels."""

from __future__ import annotations

from typing import Any, TypedDict

from attgan.inspection.figures import Verdict
from attgan.report.table import Cell, Table, rounded


class AtlasRecord(TypedDict):
    verdict: Verdict  # of its registration
    used: bool
    dice: float  # of its carried labels with the fused ones


class FusedStructure(TypedDict):
    label: int
    name: str
    volume_ml: float
    least_ml: float  # by any one atlas
    most_ml: float
    agreement: float | None  # the mean over its voxels; None if it was outvoted everywhere


class FusionReport(TypedDict):
    """What fusion.json holds."""

    format_version: int
    versions: dict[str, str]
    settings: dict[str, Any]
    verdict: Verdict
    agreement: float
    atlases: list[AtlasRecord]  # in the order given
    structures: list[FusedStructure]


def volume_table(report: FusionReport) -> Table:
    columns = ("Label", "Name", "Volume (mL)", "Least by one atlas (mL)", "Most by one atlas (mL)", "Agreement")
    rows: list[tuple[Cell, ...]] = [
        (it["label"], it["name"], *map(rounded, (it["volume_ml"], it["least_ml"], it["most_ml"], it["agreement"])))
        for it in report["structures"]
    ]
    return Table("volumes", "Volumes", columns, rows)
