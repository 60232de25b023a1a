"""Which pairs most need a look, and why."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from attgan.batch.plan import Member
from attgan.inspection.verdict import BAD, GOOD, of_a_run, verdict_of
from attgan.migrations import REDEFINED_FIGURES, is_earlier_quality, quality_under_todays_names

STATUSES = ("failed", "unfinished", "warning", "outlier", "ok")
_FEWEST_TO_COMPARE = 4
_UNUSUAL = 3.5  # robust SDs from the median
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Figure:
    key: str
    heading: str
    words: str
    bad_sign: int  # 0 where either end is unusual
    least_sd: float  # so that in a uniform cohort a trifle is no outlier
    scale: Callable[[np.ndarray], np.ndarray] = np.asarray


FIGURES = (
    Figure("local_correlation_after", "Match", "The match", -1, 0.02),
    Figure("volume_ratio", "Volume ratio", "The volume ratio", 0, 0.06, np.log),
    Figure("jacobian_sd_log", "SD of log Jacobian", "The SD of the log Jacobian", 1, 0.03),
    Figure("folded_cells", "Folded cells", "The number of folded cells", 1, 0.5, np.log1p),
    Figure("inverse_error_mm", "Inverse error (mm)", "The inverse error in mm", 1, 0.02),
    Figure("dice", "Dice", "Dice", -1, 0.02),
    Figure("landmark_error_mm", "Landmark error (mm)", "The landmark error in mm", 1, 0.3),
)


@dataclass(eq=False)
class Standing:
    member: Member
    status: str = "ok"
    level: str | None = None  # of its verdict
    reasons: list[str] = field(default_factory=list)
    figures: dict[str, Any] = field(default_factory=dict)
    distance: float = 0.0  # from the cohort in its most unusual figure, in robust SDs
    is_earlier: bool = False  # whether an earlier release measured it

    def flag(self, status: str, reason: str) -> None:
        self.status = min(self.status, status, key=STATUSES.index)
        self.reasons.append(reason)


def usual_notices(members: Sequence[Member]) -> list[str]:
    """Those that every registered pair has."""
    notices = [member.report["notices"] for member in members if member.report]
    return [notice for notice in notices[0] if all(notice in own for own in notices)] if notices else []


def ranked(members: Sequence[Member], subject_side: str) -> list[Standing]:
    """The most urgent first."""
    usual = set(usual_notices(members))
    standings = [_standing(member, subject_side, usual) for member in members]
    for figure in FIGURES:
        measured = [one for one in standings if one.figures.get(figure.key) is not None]
        # Results of an earlier release stay in use, and have another scale of the match and of the inverse error.
        apart = [one for one in measured if one.is_earlier and figure.key in REDEFINED_FIGURES]
        _compare(apart, figure)
        _compare([one for one in measured if one not in apart], figure)
    return sorted(standings, key=lambda one: (STATUSES.index(one.status), one.level != BAD, -one.distance))


def _standing(member: Member, subject_side: str, usual: set[str]) -> Standing:
    standing = Standing(member)
    report = member.report
    if not report:
        standing.flag(*(("failed", f"{member.failure}.") if member.failure else ("unfinished", "Not registered yet.")))
        if member.left_stale:
            standing.reasons.append("Its folder holds earlier results, which are out of date.")
        return standing
    record = report["batch"]
    ratio = record["moving_to_fixed_volume"] ** (1 if subject_side == "moving" else -1)
    standing.figures = quality_under_todays_names(report["quality"])
    standing.figures |= {"volume_ratio": ratio, "jacobian_sd_log": record["jacobian_sd_log"]}
    standing.is_earlier = is_earlier_quality(report["quality"])
    # A result of an earlier release has only its warnings.
    verdict = report.get("verdict") or verdict_of(of_a_run(report["warnings"], report["notices"]))
    standing.level = verdict["level"]
    if verdict["level"] != GOOD:
        standing.status = "warning"
        doubts = dict.fromkeys([verdict["reasons"][0], *report["warnings"]])
        standing.reasons += [doubt for doubt in doubts if doubt not in report["notices"]]
    for notice in report["notices"]:  # One matters where it sets a pair apart, as a lack of memory does.
        standing.flag("ok" if notice in usual else "outlier", notice)
    volumes = record["volumes"].get(subject_side)
    if volumes and (cut := sum(one["ml"] is None for one in volumes["structures"])):
        standing.flag("warning", f"Structures that reach beyond the subject's image, and so have no volume: {cut}.")
    return standing


def _compare(standings: list[Standing], figure: Figure) -> None:
    if len(standings) < _FEWEST_TO_COMPARE:
        return
    values = np.array([one.figures[figure.key] for one in standings], float)
    offsets = figure.scale(values) - np.median(figure.scale(values))
    scores = offsets / max(_MAD_TO_SD * np.median(np.abs(offsets)), figure.least_sd)
    for standing, value, score in zip(standings, values, scores, strict=True):
        distance = float(score * figure.bad_sign if figure.bad_sign else abs(score))
        standing.distance = max(standing.distance, distance)
        if distance > _UNUSUAL:
            end = "high" if score > 0 else "low"
            reason = f"{figure.words} is unusually {end}: {value:.3g}, where the median is {np.median(values):.3g}."
            standing.flag("outlier", reason)
