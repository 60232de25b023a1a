"""Each structure's figures, and the whole image's, held against the tolerances."""

from __future__ import annotations

from collections import Counter
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar, cast

from attgan.inspection.figures import Figures, JudgedRow
from attgan.inspection.tolerances import Tolerances

PASS, FAIL, FLAGGED, INCOMPLETE, NOT_MEASURED = "pass", "fail", "flagged", "incomplete", "not measured"
_VERBS = {
    PASS: ("passes", "pass"),
    FAIL: ("fails", "fail"),
    FLAGGED: ("is flagged", "are flagged"),
    INCOMPLETE: ("has no Dice or landmark error to judge", "have no Dice or landmark error to judge"),
}
_DIGITS = 6  # so that 2 mm on an oblique grid is not over 2 mm
_Row = TypeVar("_Row", bound=JudgedRow)


class Check(NamedTuple):
    """A figure, and the names of the tolerances that bound it."""

    key: str
    title: str
    at_least: str = ""
    above: str = ""
    at_most: str = ""


CHECKS = (
    Check("dice", "Dice", at_least="dice"),
    Check("mean_surface_distance_mm", "Surface distance mean (mm)", at_most="surface_mean"),
    Check("hd95_mm", "Surface distance 95% (mm)", at_most="surface_95"),
    Check("max_surface_distance_mm", "Surface distance max (mm)", at_most="surface_max"),
    Check("landmark_error_mm", "Landmark error mean (mm)", at_most="landmark_mean"),
    Check("landmark_error_max_mm", "Landmark error max (mm)", at_most="landmark_max"),
    Check("jacobian_min", "Jacobian min", above="jacobian_min"),
    Check("jacobian_mean", "Jacobian mean", above="jacobian_min", at_most="jacobian_max"),
    Check("jacobian_max", "Jacobian max", at_most="jacobian_max"),
    Check("inverse_error_mm", "Inverse error mean (mm)", at_most="inverse_mean"),
    Check("inverse_error_max_mm", "Inverse error max (mm)", at_most="inverse_max"),
)


def held_against(figures: Figures, tolerances: Tolerances) -> Figures:
    """A copy, in which all that depends on the tolerances is judged anew."""
    limits = {name: float(value) for name, value in asdict(tolerances).items()}
    rows = [_judged(row, limits) for row in figures.get("structures", [])]
    whole = _judged(figures["whole_image"], limits)
    counts = Counter(row["result"] for row in rows)
    totals = {result: counts[result] for result in (PASS, FAIL, FLAGGED, INCOMPLETE)}
    judged: Figures = {
        **figures,
        "whole_image": whole,
        "tolerances": limits,
        "pass_fail": {"summary": _summary(totals, whole["result"]), "counts": totals},
    }
    if "structures" in figures:
        judged["structures"] = rows
    return judged


def shortfall(figures: Figures) -> str:
    """What fails or is flagged, for a headline. Empty if nothing is."""
    counts = figures["pass_fail"]["counts"]
    fails = figures["whole_image"]["result"] == FAIL
    clauses = _counted(counts, (FAIL, FLAGGED))
    if fails:
        clauses.append("the whole image fails")
    clause = ", ".join(clauses)
    return f"Tolerances not met: {clause}" if fails or counts[FAIL] else clause


def _judged(row: _Row, limits: dict[str, float]) -> _Row:
    values: dict[str, Any] = dict(row)
    checks = {check.key: _outcome(values[check.key], check, limits) for check in CHECKS}
    if not row.get("moving_volume_ml"):  # Its Dice of 0 is no fault of the transform.
        checks["dice"] = NOT_MEASURED
    if row["folded_cells"]:  # central differences can step over a fold
        checks["jacobian_min"] = FAIL
    # A smooth field passes the other checks wherever it puts the structure.
    alignment_known = PASS in (checks["dice"], checks["landmark_error_mm"])
    complete = alignment_known and checks["jacobian_min"] == PASS
    result = FAIL if FAIL in checks.values() else FLAGGED if row["flags"] else PASS if complete else INCOMPLETE
    return cast(_Row, values | {"result": result, "checks": checks})


def _outcome(value: float | None, check: Check, limits: dict[str, float]) -> str:
    if value is None:
        return NOT_MEASURED
    value = round(value, _DIGITS)
    kept = (
        (not check.at_least or value >= limits[check.at_least])
        and (not check.above or value > limits[check.above])
        and (not check.at_most or value <= limits[check.at_most])
    )
    return PASS if kept else FAIL


def _summary(counts: dict[str, int], whole: str) -> str:
    structures = ", ".join(_counted(counts, (FAIL, FLAGGED, INCOMPLETE, PASS))) or "No structures were given"
    return f"{structures}. The whole image {'has no landmarks to judge' if whole == INCOMPLETE else _verb(whole, 1)}."


def _counted(counts: dict[str, int], results: tuple[str, ...]) -> list[str]:
    total = sum(counts.values())
    present = [result for result in results if counts[result]]
    of_all = f" of {total} {'structure' if total == 1 else 'structures'}"
    return [f"{counts[it]}{of_all if it == present[0] else ''} {_verb(it, counts[it])}" for it in present]


def _verb(result: str, count: int) -> str:
    one, many = _VERBS[result]
    return one if count == 1 else many
