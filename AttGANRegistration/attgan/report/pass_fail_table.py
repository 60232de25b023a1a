"""The pass or fail table: the tolerances, then the whole image, then each structure."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from attgan.inspection.figures import Figures
from attgan.inspection.pass_fail import CHECKS, FAIL, INCOMPLETE, NOT_JUDGED, NOT_MEASURED, Check, applied_tolerances
from attgan.report.table import Cell, Table, rounded

TITLE = "Pass or fail"
EXPLANATION = (
    "Each figure is held against the tolerance at the top of its column. A row is not judged if nothing in it fails, "
    "but no tolerance bears on its alignment. A flagged structure never passes. "
    "The default tolerances for alignment apply only to two scans of one patient."
)


def judged_records(figures: Figures) -> list[Mapping[str, Any]]:
    return [{**figures["whole_image"], "name": "Whole image"}, *figures.get("structures", [])]


def pass_fail_table(figures: Figures) -> Table:
    records = judged_records(figures)
    limits = ("Tolerance", None, *(_limit(check, applied_tolerances(figures)) for check in CHECKS), None, None)
    failed = frozenset(
        (row, column)
        for row, record in enumerate(records, 1)
        for column, check in enumerate(CHECKS, 2)
        if record["checks"][check.key] == FAIL
    )
    columns = ("Structure", "Result", *(check.title for check in CHECKS), "Fails on", "Flags")
    return Table("pass_fail", TITLE, columns, [limits, *map(_row, records)], failed)


def remarks(record: Mapping[str, Any]) -> str | None:
    """Its flags, and the folds that fail it."""
    count = record.get("folded_cells")
    folds = [f"{count:,} folded {'cell' if count == 1 else 'cells'}"] if count else []
    return "; ".join(record["flags"] + folds) or None


def _row(record: Mapping[str, Any]) -> tuple[Cell, ...]:
    values = (NOT_MEASURED if record[check.key] is None else rounded(record[check.key]) for check in CHECKS)
    failing = [check.title.removesuffix(" (mm)") for check in CHECKS if record["checks"][check.key] == FAIL]
    result = NOT_JUDGED if record["result"] == INCOMPLETE else record["result"]
    return record["name"], result, *values, "; ".join(failing) or None, remarks(record)


def _limit(check: Check, tolerances: dict[str, float]) -> str:
    bounds = (("at least", check.at_least), ("above", check.above), ("at most", check.at_most))
    return ", ".join(f"{words} {tolerances[name]:g}" for words, name in bounds if name in tolerances) or "none"
