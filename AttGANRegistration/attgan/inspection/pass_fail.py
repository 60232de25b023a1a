"""Each structure's figures, and the whole image's, held against the tolerances."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import asdict
from typing import Any, NamedTuple, TypeVar, cast

from attgan.inspection.figures import Figures, Finding, JudgedRow
from attgan.inspection.tolerances import Tolerances
from attgan.inspection.verdict import CHECK, GOOD, finding

PASS, FAIL, FLAGGED, INCOMPLETE, NOT_MEASURED = "pass", "fail", "flagged", "incomplete", "not measured"
NOT_JUDGED = "not judged"  # a check without a tolerance, and how an incomplete row reads
# Two people differ in all else, so the other defaults are only for one patient.
_FOR_ANY_PAIR = ("jacobian_min", "inverse_mean")
# The figures that tell of a bad result, from so many voxels on. Two drawings of one structure can miss the others.
_TELLING = {"mean_surface_distance_mm": 1, "landmark_error_mm": 1, "landmark_error_max_mm": 2}
_STRAYS = 0.05  # of the structures; an atlas has a few that are hardly more than specks
_VERBS = {
    PASS: ("passes", "pass"),
    FAIL: ("fails", "fail"),
    FLAGGED: ("is flagged", "are flagged"),
    INCOMPLETE: ("is not judged", "are not judged"),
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

    @property
    def tolerances(self) -> set[str]:
        return {self.at_least, self.above, self.at_most} - {""}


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


def held_against(figures: Figures, tolerances: Tolerances, named: Collection[str] = ()) -> Figures:
    """A copy, in which all that depends on the tolerances is judged anew. Those `named` apply even at their default."""
    limits = {name: float(value) for name, value in asdict(tolerances).items()}
    chosen = [name for name, default in asdict(Tolerances()).items() if name in named or limits[name] != default]
    judged: Figures = {**figures, "tolerances": limits, "tolerances_set": chosen}
    applied = applied_tolerances(judged)
    rows = [_judged(row, applied) for row in figures.get("structures", [])]
    judged["whole_image"] = _judged(figures["whole_image"], applied)
    counts = Counter(row["result"] for row in rows)
    totals = {result: counts[result] for result in (PASS, FAIL, FLAGGED, INCOMPLETE)}
    summary = _summary(totals, judged["whole_image"]["result"], for_one_patient=figures.get("one_patient", True))
    judged["pass_fail"] = {"summary": summary, "counts": totals}
    if "structures" in figures:
        judged["structures"] = rows
    return judged


def applied_tolerances(figures: Figures) -> dict[str, float]:
    """All of them, unless the images show that they may be of two people."""
    wanted = figures["tolerances"] if figures.get("one_patient", True) else {*_FOR_ANY_PAIR, *figures["tolerances_set"]}
    return {name: limit for name, limit in figures["tolerances"].items() if name in wanted}


def tolerance_findings(figures: Figures) -> Iterator[Finding]:
    """A tolerance that the user set always binds. A default must be missed by more than a sound result would."""
    chosen = {check.key for check in CHECKS if check.tolerances & set(figures["tolerances_set"])}
    # Thick slices excuse a distance only where the search would have found an error within them.
    voxel = figures["coarsest_voxel_mm"] if "search_gain" in figures else figures["voxel_size_mm"]

    def failed(row: JudgedRow) -> set[str]:
        return {key for key, outcome in row["checks"].items() if outcome == FAIL}

    def is_far_off(row: JudgedRow) -> bool:
        values: dict[str, Any] = dict(row)
        return any(values[key] > _TELLING[key] * voxel for key in failed(row) & _TELLING.keys())

    whole, rows = figures["whole_image"], figures.get("structures", [])
    counts = figures["pass_fail"]["counts"]
    clauses = ", and ".join(_counted(counts, (FAIL,)) + (["the whole image fails"] if failed(whole) else []))
    if (
        any(failed(row) & chosen for row in (whole, *rows))
        or is_far_off(whole)
        or sum(map(is_far_off, rows)) > _STRAYS * len(rows)
    ):
        yield finding(CHECK, f"Tolerances are not met: {clauses}.")
    elif clauses:
        yield finding(
            GOOD,
            f"By the default tolerances, {clauses}, but only as far as coarse voxels, small structures and single "
            "points explain.",
        )
    for check in CHECKS:
        if check.key in chosen and all(row["checks"][check.key] == NOT_MEASURED for row in (whole, *rows)):
            yield finding(GOOD, f"Your tolerance for {check.title} was not applied, since that was not measured.")
    for clause in _counted(counts, (FLAGGED,)):
        yield finding(GOOD, f"{clause} as empty, cut or out of view.")


def _judged(row: _Row, limits: dict[str, float]) -> _Row:
    values: dict[str, Any] = dict(row)
    checks = {check.key: _outcome(values[check.key], check, limits) for check in CHECKS}
    if not row.get("moving_volume_ml"):  # Its Dice of 0 is no fault of the transform.
        checks["dice"] = NOT_MEASURED
    if row["folded_cells"]:  # central differences can step over a fold
        checks["jacobian_min"] = FAIL
    # A smooth field passes the other checks wherever it puts the structure.
    alignment_known = any(checks[key] == PASS for key in checks if not key.startswith(("jacobian", "inverse")))
    complete = alignment_known and checks["jacobian_min"] == PASS
    result = FAIL if FAIL in checks.values() else FLAGGED if row["flags"] else PASS if complete else INCOMPLETE
    return cast(_Row, values | {"result": result, "checks": checks})


def _outcome(value: float | None, check: Check, limits: dict[str, float]) -> str:
    if value is None:
        return NOT_MEASURED
    if not check.tolerances & limits.keys():
        return NOT_JUDGED
    value = round(value, _DIGITS)
    kept = (
        value >= limits.get(check.at_least, -math.inf)
        and value > limits.get(check.above, -math.inf)
        and value <= limits.get(check.at_most, math.inf)
    )
    return PASS if kept else FAIL


def _summary(counts: dict[str, int], whole: str, *, for_one_patient: bool) -> str:
    sentences = [", ".join(_counted(counts, (FAIL, FLAGGED, INCOMPLETE, PASS)))] if any(counts.values()) else []
    if whole != INCOMPLETE:
        sentences.append(f"The whole image {_verb(whole, 1)}")
    if counts[INCOMPLETE] and not for_one_patient:
        sentences.append("The scans may be of two people, so only the tolerances that you set judge their alignment")
    return ". ".join(sentences or ["Nothing fails"]) + "."


def _counted(counts: dict[str, int], results: tuple[str, ...]) -> list[str]:
    total = sum(counts.values())
    present = [result for result in results if counts[result]]
    of_all = f" of {total} {'structure' if total == 1 else 'structures'}"
    return [f"{counts[it]}{of_all if it == present[0] else ''} {_verb(it, counts[it])}" for it in present]


def _verb(result: str, count: int) -> str:
    one, many = _VERBS[result]
    return one if count == 1 else many
